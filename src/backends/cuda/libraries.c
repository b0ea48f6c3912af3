#include "backends/cuda/libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

Nvidia nvidia;

typedef struct {
    const char *name;
    void *member;
} Symbol;

#define QUOTE(text) #text
#define SYMBOL(name) {QUOTE(name), (void *)&nvidia.name},

static bool load(const char *what, const char *stem, int version, const Symbol *symbols, Error *error)
{
    char soname[64];
    snprintf(soname, sizeof soname, "%s.so.%d", stem, version);
    void *library = dlopen(soname, RTLD_LAZY);
    if (!library)
        return error_set(error, STATUS_BAD_INPUT, "%s is missing (%s)", what, dlerror());
    for (const Symbol *symbol = symbols; symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);
        if (!address)
            return error_set(error, STATUS_BAD_INPUT, "%s is too old for this build (%s)", what, dlerror());
        memcpy(symbol->member, (const void *)&address, sizeof address);
    }
    return true;
}

bool nvidia_load_driver(Error *error)
{
    static const Symbol symbols[] = {DRIVER_FUNCTIONS(SYMBOL){NULL, NULL}};
    return load("NVIDIA's driver", "libcuda", 1, symbols, error);
}

bool nvidia_load_nvrtc(Error *error)
{
    static const Symbol symbols[] = {NVRTC_FUNCTIONS(SYMBOL){NULL, NULL}};
    if (!load("CUDA's run-time compiler", "libnvrtc", CUDA_VERSION / 1000, symbols, error))
        return false;

    // NVRTC opens this library itself, but a RUNPATH serves only the program's own calls of dlopen. If it is not
    // found here either, NVRTC says so when it compiles.
    int major = 0, minor = 0;
    char builtins[64];
    nvidia.nvrtcVersion(&major, &minor);
    snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", major, minor);
    dlopen(builtins, RTLD_LAZY);
    return true;
}

bool nvidia_load_cufft(Error *error)
{
    static const Symbol symbols[] = {CUFFT_FUNCTIONS(SYMBOL){NULL, NULL}};
    return load("cuFFT", "libcufft", CUFFT_VER_MAJOR, symbols, error);
}
