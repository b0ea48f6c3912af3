// The choice of a transport for each pair of ranks.
#include <stdio.h>

#include "comm/transports/internal.h"
#include "core/memory.h"

const TransportTraits *transport_traits(Transport transport)
{
    return transport_table[transport] ? &transport_table[transport]->traits : NULL;
}

void transport_involve_hosts(const Comm *comm, Transport *routes)
{
    for (Transport t = FALLBACK; transport_table[t]; t++)
        for (int r = 0; r < comm_size(comm); r++)
            if (transport_table[routes[r]]->by_hosts == transport_table[t])
                routes[r] = t;
}

bool transport_is_in_stream_order(const Comm *comm, const Transport *routes)
{
    for (int r = 0; r < comm_size(comm); r++)
        if (r != comm_rank(comm) && !transport_table[routes[r]]->traits.in_stream_order)
            return false;
    return true;
}

TransportGraphs transport_graphs(const Device *device, const Comm *comm, const Transport *routes)
{
    if (comm_size(comm) == 1)
        return GRAPHS_ALONE;
    if (!transport_is_in_stream_order(comm, routes))
        return GRAPHS_NEVER;
    if (transport_table[routes[comm->rank == 0]]->traits.collective)
        return GRAPHS_TOGETHER;
    return device_info(device)->flags_in_graphs ? GRAPHS_ALONE : GRAPHS_NEVER;
}

int choice_test_node(TransportChoice *choice, void (*copy)(const TransportChoice *, const Comm *node, int *buffer))
{
    Comm *node = comm_node(choice->comm);
    const int ranks = comm_size(node), me = comm_rank(node);
    int *numbers = NEW(int, ranks), *all = NEW(int, (size_t)ranks *ranks), left_out = -1;
    numbers[me] = choice->comm->rank + 1;
    int *buffer = DEVICE_TABLE(choice->device, numbers, ranks);
    copy(choice, node, buffer);
    stream_read(choice->stream, numbers, buffer, 0, ranks * sizeof *numbers);
    comm_share(node, numbers, all, ranks * sizeof *numbers);
    for (int n = ranks - 1; n >= 0; n--) {
        const int *theirs = &all[n * ranks], rank = theirs[n] - 1;
        if (n == me || choice->routes[rank] != TRANSPORT_AUTO)
            continue;
        if (numbers[n] == theirs[n] && theirs[me] == numbers[me])
            choice->routes[rank] = choice->tested;
        else
            left_out = rank;
    }
    free(all);
    free(numbers);
    comm_destroy(node);
    return left_out;
}

// Leaves the pairs that are still open in pairs[TRANSPORT_AUTO].
static void count_pairs(const Comm *comm, const Transport *routes, TransportSummary *summary)
{
    enum { SHARED = MOST_TRANSPORTS };
    double pairs[MOST_TRANSPORTS + 1] = {0};
    for (int r = 0; r < comm->rank; r++) {
        const Transport carrier = transport_table[routes[r]]->shared_form ? FALLBACK : routes[r];
        pairs[carrier]++;
        pairs[SHARED] += carrier != routes[r];
    }
    comm_sum(comm, pairs, LENGTH(pairs));
    summary->shared_pairs = (int64_t)pairs[SHARED];
    for (Transport t = 0; t < MOST_TRANSPORTS; t++) {
        summary->pairs[t] = (int64_t)pairs[t];
        summary->through_host |= pairs[t] > 0 && transport_table[t]->traits.through_host;
    }
}

bool transport_choose(Device *device, Stream *stream, const Comm *comm, Transport wanted, bool share, Transport *routes,
                      TransportSummary *summary, Error *error)
{
    *summary = (TransportSummary){0};
    for (int r = 0; r < comm_size(comm); r++)
        routes[r] = comm_size(comm) > 1 ? TRANSPORT_AUTO : FALLBACK;
    if (comm_size(comm) == 1)
        return true;

    const TransportType *wish = transport_table[wanted];
    const bool open = wanted == TRANSPORT_AUTO || wish->inside_node;
    TransportChoice choice = {device, stream, comm, .routes = routes, .summary = summary, .needs = ""};
    count_pairs(comm, routes, summary);
    const char *lacking = "";
    for (int inside = 1; inside >= 0; inside--)
        for (Transport t = FALLBACK; transport_table[t] && summary->pairs[TRANSPORT_AUTO] > 0; t++) {
            const TransportType *type = transport_table[t];
            const bool allowed = type->shared_form ? share && (open || wanted == FALLBACK) : open || type == wish;
            if (!type->test || type->inside_node != inside || !allowed)
                continue;
            lacking = choice.needs;
            choice.tested = t;
            choice.wanted = t == wanted;
            if (!type->test(&choice, error))
                return false;
            count_pairs(comm, routes, summary);
            if (choice.wanted && inside && summary->pairs[t] == 0)
                return error_set(error, STATUS_BAD_INPUT,
                                 "-transport %s works inside a node, but no two ranks share one", type->traits.name);
        }
    if (open)
        snprintf(summary->reason, sizeof summary->reason, "%s%s", lacking, choice.reason);
    else
        snprintf(summary->reason, sizeof summary->reason, "-transport asks for it%s",
                 wish->test ? ", and test messages arrived intact" : "");
    for (int r = 0; r < comm->size; r++)
        routes[r] = routes[r] == TRANSPORT_AUTO ? FALLBACK : routes[r];
    count_pairs(comm, routes, summary);
    return true;
}
