// Every call that Halyard looks up in ROCm, as one that fails. mock.c replaces a few.
#include "backends/hip/hip.h"

#define FAILING(name)                    \
    __attribute__((weak)) int name(void) \
    {                                    \
        return 1;                        \
    }
#define COMMON(ours, cuda, hip, parameters) FAILING(hip)
#define OWN(result, name, parameters) FAILING(name)
DRIVER_CALLS(COMMON)
COMPILER_CALLS(COMMON)
FFT_CALLS(COMMON)
HIP_DRIVER_CALLS(OWN)
HIP_COMPILER_CALLS(OWN)
