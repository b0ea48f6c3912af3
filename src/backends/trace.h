// A record of what one process did when: ranges on the host, and the kernels, FFTs and copies of its device's streams.
// Those of a CPU device that works beside it are there too.
// Builds with CUDA also hand the host's ranges to NVTX, whether or not a record is being made. Main thread only.
#pragma once

#include "backends/device.h"

typedef struct {
    char track[16]; // "host", or the name of a stream
    char name[32];
    double begin, end; // as by clock_seconds
} Span;

// Ranges nest. The name must last until the range ends.
void trace_begin(const char *name);
void trace_end(void);

// Drops any earlier record, and records until `room` spans are taken. Waits for the device.
void trace_start(Device *device, int room);

// Waits for the device, and returns the record for the caller to free. `until` is the time up to which it is complete.
Span *trace_stop(Device *device, int *count, double *until);
