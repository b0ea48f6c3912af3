#include "node/gpu_identity.h"

#include <stdio.h>
#include <string.h>

#include "core/memory.h"

#define APPEND(id, ...) snprintf((id) + strlen(id), GPU_ID_SIZE - strlen(id), __VA_ARGS__)

static void append_uuid(char *id, const unsigned char uuid[16])
{
    if (memcmp(uuid, (unsigned char[16]){0}, 16) == 0)
        return;
    APPEND(id, "%s", *id ? "/" : "");
    for (int b = 0; b < 16; b++)
        APPEND(id, "%s%02x", b == 4 || b == 6 || b == 8 || b == 10 ? "-" : "", uuid[b]);
}

// Slurm sets all these variables alike, and a wrapper then narrows one of them, so every different entry counts.
static void append_number(char *id, int index)
{
    static const char *const lists[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                        "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
    char last[GPU_ID_SIZE] = "";
    for (int l = 0; l < LENGTH(lists); l++) {
        const char *rest = getenv(lists[l]);
        for (int skipped = 0; rest && skipped < index; skipped++)
            rest = strchr(rest, ',') ? strchr(rest, ',') + 1 : NULL;
        char entry[GPU_ID_SIZE];
        if (rest && sscanf(rest, " %40[-.0-9A-Za-z]", entry) == 1 && strcmp(entry, last) != 0) {
            APPEND(id, "#%s", entry);
            memcpy(last, entry, sizeof last);
        }
    }
    if (!*id)
        APPEND(id, "#%d", index);
}

void gpu_identify(const Backend *backend, int count, GpuIdentity *gpus)
{
    for (int g = 0; g < count; g++) {
        const DeviceInfo info = backend_device_info(backend, g);
        gpus[g] = (GpuIdentity){0};
        memcpy(gpus[g].pci, info.pci, sizeof info.pci);
        APPEND(gpus[g].id, "%s", info.pci);
        append_uuid(gpus[g].id, info.uuid);
        if (!*gpus[g].id)
            append_number(gpus[g].id, g);
    }
    for (int g = count - 1; g > 0; g--) {
        int alike = 0;
        for (int before = 0; before < g; before++)
            alike += strcmp(gpus[before].id, gpus[g].id) == 0;
        if (alike > 0)
            APPEND(gpus[g].id, "+%d", alike);
    }
}

bool gpu_parts_of_one_card(const GpuIdentity *a, const GpuIdentity *b)
{
    return *a->pci && strcmp(a->pci, b->pci) == 0 && strcmp(a->id, b->id) != 0;
}
