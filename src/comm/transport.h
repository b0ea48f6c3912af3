// How device data gets from one rank to another. The transports are the rows of a table in comm/transports/, and the
// rest of Halyard knows them only by their traits.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"

// A row of the table, in the order of the words that -transport takes. The first leaves the choice open.
typedef int Transport;
enum { TRANSPORT_AUTO, MOST_TRANSPORTS = 8, REFUSAL_LENGTH = 192 };

typedef struct {
    const char *name;     // as -transport and the log spell it
    const char *key;      // of its count of pairs in the result; NULL if it has none
    bool through_host;    // the data is copied to host memory and back
    bool in_stream_order; // the host only queues work, and never waits
    bool collective;      // it carries all pairs or none, and all ranks must put the same steps into graphs
} TransportTraits;

// NULL after the last row.
const TransportTraits *transport_traits(Transport transport);

// Of a whole group.
typedef struct {
    int64_t pairs[MOST_TRANSPORTS]; // of ranks, by the transport between them
    int64_t shared_pairs;           // those among them whose data passes through memory that both have
    bool through_host;              // for any pair
    char reason[256];               // empty for a single rank
    // Why some pairs of a node went without shared memory: from the start, and at some time since. Or empty.
    char sharing_refused[REFUSAL_LENGTH], sharing_lost[REFUSAL_LENGTH];
} TransportSummary;

// Sets routes[r] to the first transport between this rank and rank r that passes a test. Collective. Fails if a wanted
// transport does not work; one that cannot leave a node leaves the choice between nodes open. Only with `share` may a
// pair use shared memory.
bool transport_choose(Device *device, Stream *stream, const Comm *comm, Transport wanted, bool share, Transport *routes,
                      TransportSummary *summary, Error *error);

// Gives each route the form of its transport that the hosts drive, if there is one. Both ranks of a pair must do so,
// before their first exchange.
void transport_involve_hosts(const Comm *comm, Transport *routes);

// Whether all of this rank's transports run in stream order.
bool transport_is_in_stream_order(const Comm *comm, const Transport *routes);

// Whether this rank's exchanges can be part of a graph.
typedef enum { GRAPHS_NEVER, GRAPHS_ALONE, GRAPHS_TOGETHER } TransportGraphs;
TransportGraphs transport_graphs(const Device *device, const Comm *comm, const Transport *routes);

// Adds to the summary what has happened since the choice. Collective.
void transport_review(Device *device, const Comm *comm, TransportSummary *summary);
