// The update's groups on a CPU. Those of a batch have the same form and size, and its entry is the leader's topology
// index.
#pragma once

#include "backends/cpu/simd_real3.h"

#include "backends/cpu/simd_batches.h"
#include "update/form.h"

typedef struct {
    UpdateArgs update;
    SimdBatches batches; // in place of its list
} BatchedUpdateArgs;

// A star's batch has its size as its form.
enum { BATCH_COUPLED, BATCH_SINGLE, BATCH_WATER = LARGEST_GROUP + 1 };
_Static_assert((int)LARGEST_GROUP == BATCH_ATOMS, "a batch holds any group");

// Sums in single precision are handed in after this many batches.
enum { BATCHES_PER_SUM = 64 };

// Other threads have read these lines, and each store would in turn wait to take its line back from them.
DEVICE void prefetch_atoms(const Atoms *atoms, const SimdBatch *batch)
{
    const int size = batch->form == BATCH_WATER ? 3 : int_max(batch->form, 1), *slots = (const int *)batch->slot;
    for (int n = 0; n < size * SIMD_WIDTH; n++) {
        __builtin_prefetch(&atoms->xq[slots[n]], 1);
        __builtin_prefetch(&atoms->velocity[slots[n]], 1);
        __builtin_prefetch(&atoms->force[slots[n]], 1);
    }
}
