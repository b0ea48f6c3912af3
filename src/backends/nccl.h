// An optional capability: messages between the devices of any nodes, in stream order, through NVIDIA's NCCL or AMD's
// RCCL. The two have the same calls. The library is loaded when it is first asked for.
#pragma once

#include "backends/device.h"

typedef struct {
    char bytes[128];
} NcclId;

typedef struct NcclGroup NcclGroup; // a communicator

// Comes before all other calls. Says what is missing.
bool nccl_load(const Device *device, Error *error);

// One rank makes the id, and all join with it. That waits for the others.
bool nccl_new_id(NcclId *id, Error *error);
NcclGroup *nccl_join(NcclId id, int rank, int ranks, Error *error);
// Waits for the device, and drops its graphs.
void nccl_leave(Device *device, NcclGroup *group);

// It has no padding, so that graphs can compare it.
typedef struct {
    float *start; // in a buffer
    int64_t floats;
    int rank;
    int leaves; // rather than arrives
} NcclMessage;

// Queues messages that travel at the same time. The ranks at their other ends must queue theirs in the same order. If
// one of them does so in a new graph, all must.
void stream_transfer(Stream *stream, NcclGroup *group, const NcclMessage *messages, int count);
