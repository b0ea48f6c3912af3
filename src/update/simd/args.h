// The CPU keeps a rank's groups in batches, in place of the list in UpdateArgs. Other devices read only `update`.
#pragma once

#include "backends/cpu/simd_batches.h"
#include "update/kernels/group_step.h"

typedef struct {
    UpdateArgs update;
    SimdBatches batches;
} BatchedUpdateArgs;
