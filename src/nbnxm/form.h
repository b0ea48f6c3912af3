// What differs between the device form of the pair kernels and their SIMD form; see backends/forms.h.
#pragma once

#include "backends/device.h"

typedef struct {
    const KernelCode *search, *forces, *prune;
    bool prunes_at_once; // all rows in one step of the interval, rather than a share in each
} PairForm;
