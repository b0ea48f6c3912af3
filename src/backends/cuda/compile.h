// From a kernel's embedded source to a cubin, with NVRTC. This needs no GPU and no driver.
#pragma once

#include "backends/sources.h"

enum { WARP = 32 };

// Returns the cubin, from the cache if it is there, for the caller to free; or NULL. `architecture` is 90 for sm_90.
// For a GPU that NVRTC does not know yet it returns PTX, which the driver compiles as it loads it.
// Its entry point has the kernel's name, and takes the arguments' struct and the number of teams.
void *cuda_compile(const KernelCode *code, const void *flavour, int architecture, size_t *bytes, Error *error);
