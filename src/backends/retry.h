// Lists whose length only the kernel that makes them can tell. It counts every entry, but writes only those that have
// room, and the host runs it again with more until they all do:
//
//     while (retry_is_due(&retry)) {
//         DEVICE_RESERVE(device, args.list, args.room);
//         stream_launch(stream, kernel, items, &args);
//     }
#pragma once

#include "backends/device.h"

typedef struct {
    Stream *stream;
    void *counters, *counted; // a buffer that each attempt finds zeroed, and the host's copy of what it leaves there
    size_t bytes;
    int *room, lists; // the counters begin with an int for each list: its length
    int spare;        // a list that grows gets 1/spare more than it needs
    bool tried;
} Retry;

// Blocks, but for the first call.
static inline bool retry_is_due(Retry *retry)
{
    const int *needed = retry->counted;
    bool due = !retry->tried;
    if (retry->tried)
        stream_read(retry->stream, retry->counted, retry->counters, 0, retry->bytes);
    for (int n = 0; retry->tried && n < retry->lists; n++)
        if (needed[n] > retry->room[n]) {
            retry->room[n] = needed[n] + needed[n] / retry->spare + 16;
            due = true;
        }
    if (due)
        stream_fill(retry->stream, retry->counters, 0, retry->bytes);
    retry->tried = true;
    return due;
}
