// A ROCm that describes $MOCK_GPUS dies of an MI250X, of which the second has no name, and can open none.
#include <stdio.h>
#include <stdlib.h>

#include "backends/hip/hip.h"

const char *hipGetErrorString(int status)
{
    return status == GPU_NO_DEVICE ? "no device" : "the mock refuses";
}

int hipInit(unsigned flags)
{
    return 0;
}

int hipGetDeviceCount(int *count)
{
    const char *gpus = getenv("MOCK_GPUS");
    *count = gpus ? (int)strtol(gpus, NULL, 10) : 0;
    return *count > 0 ? 0 : GPU_NO_DEVICE;
}

int hipDeviceGet(int *device, int index)
{
    *device = index;
    return 0;
}

int hipDeviceGetName(char *name, int room, int device)
{
    snprintf(name, room, "%s", device == 1 ? "" : "AMD Instinct MI250X");
    return 0;
}

int hipDeviceTotalMem(size_t *bytes, int device)
{
    *bytes = (size_t)64 << 30;
    return 0;
}

int hipDeviceGetAttribute(int *value, int which, int device)
{
    *value = which == HIP_COMPUTE_UNITS ? 110 : 64;
    return 0;
}

int hipGetDevicePropertiesR0600(HipProperties *properties, int device)
{
    *properties = (HipProperties){.architecture = "gfx90a:sramecc+:xnack-"};
    return 0;
}
