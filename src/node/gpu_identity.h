// What tells a GPU from the others of its node. Its index does not, because a launcher may show each rank other GPUs,
// or only its own as number 0.
#pragma once

#include "backends/device.h"
#include "core/places.h"

typedef struct {
    char pci[16]; // as in DeviceInfo
    // The same text for every rank of the node that sees this GPU. It joins the PCI address and the UUID, because
    // MIG slices and Intel's tiles share an address, and some of AMD's drivers repeat a UUID. A GPU with neither gets
    // its number in CUDA_VISIBLE_DEVICES or the like, as in #3. Of those that are still alike, the second ends in +1.
    char id[GPU_ID_SIZE];
} GpuIdentity;

// Fills in the first `count` devices of the back end.
void gpu_identify(const Backend *backend, int count, GpuIdentity *gpus);

// Whether they are different parts of one card.
bool gpu_parts_of_one_card(const GpuIdentity *a, const GpuIdentity *b);
