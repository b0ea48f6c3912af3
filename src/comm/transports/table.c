// The list of transports. Those that work inside a node are tested first, and then the others, each in this order.
#include "comm/transports/internal.h"

const TransportType *const transport_table[MOST_TRANSPORTS + 1] = {
    &(const TransportType){.traits.name = "auto"},
    [FALLBACK] = &staged_transport,
    &peer_transport,
    [NOTICES] = &gpu_aware_transport,
    &nccl_transport,
    // These forms of other rows come last, because -transport has no words for them.
    &shared_transport,
    &peer_by_hosts_transport,
};
