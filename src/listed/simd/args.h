// The CPU keeps a rank's items in batches, in place of the list in ListedArgs. Other devices read only `listed`.
#pragma once

#include "backends/cpu/simd_batches.h"
#include "listed/kernels/items.h"

typedef struct {
    ListedArgs listed;
    SimdBatches batches;
} BatchedListedArgs;
