// Stands in for AMD SMI. A GPU's count is in a file of the working folder, whose name is its address.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SUCCESS, NOT_SUPPORTED = 2, NOT_STARTED = 32 };

typedef struct {
    uint64_t function : 3, device : 5, bus : 8, domain : 48;
} Address;

static int users;
static char names[256][32];

int amdsmi_init(uint64_t kinds)
{
    users += kinds == 2;
    return SUCCESS;
}

int amdsmi_shut_down(void)
{
    users--;
    return SUCCESS;
}

int amdsmi_get_processor_handle_from_bdf(Address address, void **gpu)
{
    *gpu = names[address.bus];
    snprintf(*gpu, sizeof *names, "%04x:%02x:%02x.%x", (unsigned)address.domain, (unsigned)address.bus,
             (unsigned)address.device, (unsigned)address.function);
    return users > 0 ? SUCCESS : NOT_STARTED;
}

int amdsmi_get_energy_count(void *gpu, uint64_t *count, float *microjoules, uint64_t *nanoseconds)
{
    FILE *file = fopen(gpu, "r");
    if (!file)
        return NOT_SUPPORTED;
    char line[32];
    *count = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    fclose(file);
    *microjoules = 15.25F;
    *nanoseconds = 0;
    return SUCCESS;
}

int amdsmi_status_code_to_string(int status, const char **text)
{
    *text = status == NOT_SUPPORTED ? "Not supported" : "Not initialized";
    return SUCCESS;
}
