// The records of backends/trace.h, of all ranks of a group, on one clock. Both calls are collective.
#pragma once

#include "backends/trace.h"
#include "comm/comm.h"

// Ends when the first rank's record was full. Times are in seconds since timeline_start on rank 0.
typedef struct {
    int ranks;
    int *names, *counts; // by rank; see comm_name
    Span *spans;         // rank after rank
} Timeline;

// May be called again, to start afresh.
void timeline_start(const Comm *comm, Device *device);

// The timeline is on rank 0, and empty elsewhere.
Timeline timeline_stop(const Comm *comm, Device *device);
void timeline_free(Timeline *timeline);
