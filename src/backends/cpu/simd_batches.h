// Lists for SIMD kernels whose items each have a few atoms. A *SIMD batch* holds a vector's worth of items of one form.
//
// A per-thread kernel makes the list: each thread walks its share of the slots, and puts a batch into its stretch of
// the list whenever one is full. So the batches are in spatial order. The kernels that use them get a team for each,
// and the spare room at the end of a stretch holds batches of no items.
#pragma once

#include "backends/cpu/threads.h"

enum { BATCH_ATOMS = 5, BATCH_FORMS = 16, BATCH_VECTORS = BATCH_ATOMS + 2 };

// A part of the kernels' arguments.
typedef struct {
    void *list;
    int *start, *made; // by thread. It may have made more than it had room for, and the host then tries again
    int count;
} SimdBatches;

// Runs the kernel that makes them, whose arguments hold `batches`. Returns whether they had room, and makes it if not.
bool batches_make(SimdBatches *batches, Device *device, Stream *stream, Kernel *kernel, const void *args);

#ifdef SIMD_WIDTH

typedef struct {
    int form, count;
    SimdInt entry;             // of a table that describes the item
    SimdInt slot[BATCH_ATOMS]; // the lanes beyond `count` repeat the first
} SimdBatch;
_Static_assert(sizeof(SimdBatch) == BATCH_VECTORS * sizeof(SimdInt), "the host knows the size");

// The kernels read too little of each batch for the processor to see a stream. Any address will do.
DEVICE void batch_prefetch_after(const SimdBatch *batch)
{
    enum { AHEAD = 4 };
    for (size_t line = 0; line < sizeof *batch; line += CACHE_LINE)
        __builtin_prefetch((const char *)(batch + AHEAD) + line);
}

// Starts as zeros.
typedef struct {
    SimdBatch open[BATCH_FORMS];
    int made;
} Batcher;

DEVICE void batcher_close(Batcher *batcher, const SimdBatches *batches, int thread, SimdBatch *batch)
{
    const int place = batches->start[thread] + batcher->made++;
    if (place < batches->start[thread + 1])
        ((SimdBatch *)batches->list)[place] = *batch;
    batch->count = 0;
}

DEVICE void batcher_add(Batcher *batcher, const SimdBatches *batches, int thread, int form, int entry,
                        const int slot[BATCH_ATOMS])
{
    SimdBatch *batch = &batcher->open[form];
    const int lane = batch->count++;
    if (lane == 0) {
        batch->form = form;
        batch->entry = simd_int(entry);
        for (int k = 0; k < BATCH_ATOMS; k++)
            batch->slot[k] = simd_int(slot[k]);
    }
    ((int *)&batch->entry)[lane] = entry;
    for (int k = 0; k < BATCH_ATOMS; k++)
        ((int *)&batch->slot[k])[lane] = slot[k];
    if (batch->count == SIMD_WIDTH)
        batcher_close(batcher, batches, thread, batch);
}

DEVICE void batcher_finish(Batcher *batcher, const SimdBatches *batches, int thread)
{
    for (SimdBatch *batch = batcher->open; batch < batcher->open + BATCH_FORMS; batch++)
        if (batch->count > 0)
            batcher_close(batcher, batches, thread, batch);
    for (int place = batches->start[thread] + batcher->made; place < batches->start[thread + 1]; place++)
        ((SimdBatch *)batches->list)[place].count = 0;
    batches->made[thread] = batcher->made;
}

#endif
