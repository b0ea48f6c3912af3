#include "backends/cpu/simd_batches.h"

#include <string.h>

#include "backends/cpu/simd_sets.h"

bool batches_make(SimdBatches *batches, Device *device, Stream *stream, Kernel *kernel, const void *args)
{
    const int threads = device_info(device)->processors;
    if (!batches->made) {
        PINNED_RESERVE(device, batches->start, threads + 1);
        PINNED_RESERVE(device, batches->made, threads);
        memset(batches->made, 0, threads * sizeof(int));
    }
    // Each thread gets room for what it made last time, and a little more.
    batches->start[0] = 0;
    for (int t = 0; t < threads; t++)
        batches->start[t + 1] = batches->start[t] + batches->made[t] + batches->made[t] / 8 + 8;
    batches->count = batches->start[threads];
    batches->list =
        device_reserve(device, batches->list, sizeof(int[BATCH_VECTORS]) * simd_width() * batches->count, false);
    stream_launch_teams(stream, kernel, threads, args);
    bool fits = true;
    for (int t = 0; t < threads; t++)
        fits &= batches->made[t] <= batches->start[t + 1] - batches->start[t];
    return fits;
}
