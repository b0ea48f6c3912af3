#include "comm/network.h"

#include <math.h>

#include "comm/internal.h"
#include "core/memory.h"

enum { SHORT_BYTES = 8, LONG_BYTES = 1 << 20, MOST_ROUNDS = 40, MOST_PAIRS = 16 };

// For one size of message. Ranks that outnumber the cores could otherwise take seconds.
static const double longest_time = 0.01;

int network_find_nodes(const Comm *comm, int *node_of_rank)
{
    Comm *node = comm_node(comm);
    int lowest = comm_rank(comm);
    double most = comm_size(node);
    comm_broadcast(node, 0, &lowest, sizeof lowest);
    comm_destroy(node);
    comm_share(comm, &lowest, node_of_rank, sizeof lowest);
    comm_max(comm, &most, 1);
    return (int)most;
}

// Half of the shortest round trip. The first half of the group sends to the second, all at once.
static double one_way(const Comm *group, int bytes)
{
    const bool first = group->rank < group->size / 2;
    const int partner = (group->rank + group->size / 2) % group->size;
    char *message = NEW(char, bytes);
    const double start = MPI_Wtime();
    double least = INFINITY, times[2] = {0}; // of a round, and of all so far
    // The first round makes the connections.
    for (int round = 0; round < 2 || (round < MOST_ROUNDS && times[1] < longest_time); round++) {
        const double before = MPI_Wtime();
        for (int turn = 0; turn < 2; turn++)
            if (first == (turn == 0))
                MPI_Send(message, bytes, MPI_BYTE, partner, TAG_NETWORK, group->mpi);
            else
                MPI_Recv(message, bytes, MPI_BYTE, partner, TAG_NETWORK, group->mpi, MPI_STATUS_IGNORE);
        times[0] = first ? MPI_Wtime() - before : 0;
        times[1] = MPI_Wtime() - start;
        comm_max(group, times, LENGTH(times));
        least = fmin(least, times[0] / 2);
    }
    free(message);
    return fmax(least, MPI_Wtick());
}

static double to_one_digit(double value)
{
    const double unit = pow(10, floor(log10(value)));
    return unit * round(value / unit);
}

// `key` is this rank's place in a group of an even size, or -1. The ranks outside it leave their processors free.
static double time_group(const Comm *comm, int key, int bytes)
{
    Comm *group = comm_ordered_subset(comm, key >= 0, key);
    const double seconds = group ? one_way(group, bytes) : 0;
    comm_destroy(group);
    comm_rest(comm);
    return seconds;
}

// This rank's place among the first `count` ranks of a node, or -1.
static int place_on_node(const Comm *comm, const int *node_of_rank, int node, int count)
{
    int place = 0;
    for (int r = 0; r < comm->rank; r++)
        place += node_of_rank[r] == node;
    return node_of_rank[comm->rank] == node && place < count ? place : -1;
}

// One pair seldom fills a node's network cards.
static NetworkPath time_between(const Comm *comm, const int *node_of_rank, int other, int pairs)
{
    const int here = place_on_node(comm, node_of_rank, 0, pairs),
              there = place_on_node(comm, node_of_rank, other, pairs);
    const int key = here >= 0 ? here : there >= 0 ? pairs + there : -1;
    const double latency = time_group(comm, key % pairs == 0 && key >= 0 ? key : -1, SHORT_BYTES);
    return (NetworkPath){latency, (double)pairs * LONG_BYTES / time_group(comm, key, LONG_BYTES)};
}

static NetworkPath time_inside(const Comm *comm, const int *node_of_rank, int node)
{
    const int key = place_on_node(comm, node_of_rank, node, 2);
    const double latency = time_group(comm, key, SHORT_BYTES);
    NetworkPath path = {latency, LONG_BYTES / time_group(comm, key, LONG_BYTES)};
    comm_broadcast(comm, node, &path, sizeof path);
    return path;
}

static NetworkPath rounded(NetworkPath path)
{
    return (NetworkPath){to_one_digit(path.latency), to_one_digit(path.bandwidth)};
}

Network network_measure(const Comm *comm, const int *node_of_rank)
{
    int *ranks_on = NEW(int, comm_size(comm)), other = 0, crowded = -1;
    for (int r = 0; r < comm_size(comm); r++) {
        if (++ranks_on[node_of_rank[r]] == 2 && crowded < 0)
            crowded = node_of_rank[r];
        other = other > 0 ? other : node_of_rank[r];
    }
    const int pairs = (int)fmin(fmin(ranks_on[0], ranks_on[other]), MOST_PAIRS);
    free(ranks_on);
    Network network = {0};
    if (crowded >= 0)
        network.inside = rounded(time_inside(comm, node_of_rank, crowded));
    if (other > 0)
        network.between = rounded(time_between(comm, node_of_rank, other, pairs));
    return network;
}
