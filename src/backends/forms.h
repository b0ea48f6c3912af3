// The choice between a module's *device form*, whose kernels every device can run, and its *SIMD form* for the CPU.
//
// A module describes a form in a constant: one KernelCode, or a table of several and of the host code that differs. The
// SIMD form's is in the module's simd/ folder, which is compiled once for each instruction set (backends/cpu/simd.h).
// Its kernels may take a longer struct that begins with the module's arguments, so allocate KernelCode.args_bytes.
#pragma once

#include "backends/device.h"

// The place in SIMD_EACH of the set that the device runs. -1 but for the CPU back end, unless it imitates a GPU.
int simd_index(const Device *device);

// The same for the host itself, whatever the devices.
int simd_host_index(void);

#if defined(__x86_64__)
#define SIMD_EACH(prefix, name) prefix name##_avx512, prefix name##_avx2, prefix name##_portable
#elif defined(__aarch64__)
#define SIMD_EACH(prefix, name) prefix name##_neon, prefix name##_portable
#else
#define SIMD_EACH(prefix, name) prefix name##_portable
#endif

// The address of the device form `name`, or of the SIMD_NAME(name) that stands in for it on this device.
#define FORM_FOR(device, name)                                                       \
    __extension__({                                                                  \
        extern __typeof__(name) SIMD_EACH(, name);                                   \
        (__typeof__(name) *[]){&(name), SIMD_EACH(&, name)}[1 + simd_index(device)]; \
    })

// SIMD_NAME(name), which has that type, for host code that is no kernel and has no other form.
#define HOST_FORM(Type, name)                                       \
    __extension__({                                                 \
        extern __typeof__(Type) SIMD_EACH(, name);                  \
        (__typeof__(Type)[]){SIMD_EACH(, name)}[simd_host_index()]; \
    })
