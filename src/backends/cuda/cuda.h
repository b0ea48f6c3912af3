// NVIDIA's GPUs, through the driver API. backends/cuda_hip/ has the code that HIP shares.
#pragma once

#include "backends/cuda_hip/vendor.h"

// As compile_kernel does. `architecture` is 90 for sm_90. The result is a cubin, or for a GPU that NVRTC does not know
// yet PTX, which the driver compiles as it loads it.
void *cuda_compile(const KernelCode *code, const void *flavour, int architecture, size_t *bytes, Error *error);
