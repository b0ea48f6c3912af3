// How device data gets from one rank to another.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"

typedef enum {
    TRANSPORT_AUTO,   // peer between the ranks for which it works, and staged between the others
    TRANSPORT_STAGED, // through pinned memory and MPI; works everywhere
    TRANSPORT_PEER,   // from device to device inside a node, with no wait on either host
} Transport;

// Sets peers[r] for each rank r with which this one will use the peer transport. A pair is trusted only after a test
// message has arrived both ways. Collective. Fails if TRANSPORT_PEER is wanted and two ranks of a node cannot have it.
bool transport_find_peers(Device *device, Stream *stream, const Comm *comm, Transport wanted, bool *peers,
                          Error *error);
