// How device data gets from one rank to another.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"

typedef enum {
    TRANSPORT_AUTO,      // for each pair of ranks, the first of peer, shared, gpu-aware and staged that passes a test
    TRANSPORT_STAGED,    // through pinned memory and MPI; works everywhere
    TRANSPORT_PEER,      // from device to device inside a node, with no wait on either host
    TRANSPORT_GPU_AWARE, // MPI is given the device's own buffers, which it then treats as addresses
    TRANSPORT_SHARED,    // staged, where both ends have the same pinned memory and MPI carries only a notice
    TRANSPORT_COUNT
} Transport;

// As -transport spells it.
const char *transport_name(Transport transport);

enum { REFUSAL_LENGTH = 192 };

// Of a whole group.
typedef struct {
    int64_t pairs[TRANSPORT_COUNT]; // of ranks, by the transport between them; the shared count as staged
    int64_t shared_pairs;
    char reason[256]; // empty for a single rank
    // Why some pairs of a node went without shared memory: from the start, and at some time since. Or empty.
    char sharing_refused[REFUSAL_LENGTH], sharing_lost[REFUSAL_LENGTH];
} TransportSummary;

// Sets routes[r] to the transport between this rank and rank r. Collective. Fails if a wanted transport does not work;
// but since peer cannot leave a node, it then leaves the choice between nodes open. Only with `share` may a pair
// be shared.
bool transport_choose(Device *device, Stream *stream, const Comm *comm, Transport wanted, bool share, Transport *routes,
                      TransportSummary *summary, Error *error);

// Adds to the summary what has happened since the choice. Collective.
void transport_review(Device *device, const Comm *comm, TransportSummary *summary);
