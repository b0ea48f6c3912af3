// From a kernel's embedded source to a cubin, with NVRTC. This needs no GPU and no driver.
#pragma once

#include "backends/device.h"
#include "core/embedded.h"

enum { WARP = 32 };

// Every file that a kernel may include, named by its path below src/.
extern const EmbeddedFile kernel_sources[];

// The warps in a block. Four fill a multiprocessor's four schedulers, and still leave small launches many blocks.
static inline int cuda_block_teams(const KernelCode *code)
{
    return code->block_teams > 0 ? code->block_teams : 4;
}

// Returns the cubin, from the cache if it is there, for the caller to free; or NULL. `architecture` is 90 for sm_90.
// Its entry point has the kernel's name, and takes the arguments' struct and the number of teams.
void *cuda_compile(const KernelCode *code, const void *flavour, int architecture, size_t *bytes, Error *error);
