// Stands in for NVML. The GPU on PCI bus n uses n joules from one reading to the next, but that on bus 0xff cannot
// tell. That on bus 0x10 starts just short of 2^64.
#include <stdlib.h>

enum { SUCCESS, NOT_STARTED, NOT_SUPPORTED };

static int users;
static unsigned long long readings, buses[256];

int nvmlInit_v2(void)
{
    users++;
    readings = 0;
    return SUCCESS;
}

int nvmlShutdown(void)
{
    users--;
    return SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *pci, void **gpu)
{
    const unsigned char bus = strtoul(pci + sizeof "0000", NULL, 16);
    buses[bus] = bus;
    *gpu = &buses[bus];
    return users > 0 ? SUCCESS : NOT_STARTED;
}

int nvmlDeviceGetTotalEnergyConsumption(void *gpu, unsigned long long *millijoules)
{
    const unsigned long long bus = *(unsigned long long *)gpu;
    *millijoules = (bus == 0x10 ? -20000ULL : 1ULL << 40) + 1000 * bus * readings++;
    return bus == 0xff ? NOT_SUPPORTED : SUCCESS;
}

const char *nvmlErrorString(int status)
{
    return status == NOT_SUPPORTED ? "Not Supported" : "Uninitialized";
}
