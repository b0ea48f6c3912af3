// Groups of MPI ranks, and what they do together. All calls but the first six are collective. NULL is the group of
// this process alone, and needs no MPI.
#pragma once

#include <stddef.h>

#include "core/error.h"

typedef struct Comm Comm;

// Starts MPI, and returns the group of all ranks. comm_finish destroys it and ends MPI.
Comm *comm_start(void);
void comm_finish(Comm *world);

// The name and version of the MPI library that is running.
const char *comm_library(void);

int comm_rank(const Comm *comm);
int comm_size(const Comm *comm);
// The number by which the user knows a rank. In an ordered subset, that is its number in the whole.
int comm_name(const Comm *comm, int rank);

// The ranks that give the same number form a new group, in their old order. Those that give -1 get NULL.
Comm *comm_split(const Comm *comm, int group);
// The same for one group.
Comm *comm_subset(const Comm *comm, bool member);
// The same, with the members in the order of their keys.
Comm *comm_ordered_subset(const Comm *comm, bool member, int key);
// The ranks that share this rank's memory.
Comm *comm_node(const Comm *comm);
void comm_destroy(Comm *comm);

// Whether `ok` holds on every rank. If not, every rank gets the error of the first that failed. Call it after any
// set-up that can fail on some ranks only, so that none goes on to wait for them.
bool comm_agree(const Comm *comm, bool ok, Error *error);

void comm_sum(const Comm *comm, double *values, int count);
void comm_max(const Comm *comm, double *values, int count);
void comm_broadcast(const Comm *comm, int root, void *data, size_t bytes);

// Every rank gets every rank's item, in rank order.
void comm_share(const Comm *comm, const void *mine, void *all, size_t bytes);

// Sends counts[r] items to each rank r, from `items`, which is ordered by destination. Returns those that were sent to
// this rank, ordered by origin, for the caller to free, and leaves their counts in `counts`. Only ranks that
// have items for each other exchange messages.
void *comm_deliver(const Comm *comm, const void *items, size_t item_bytes, int *counts);

typedef struct {
    int rank, items;
} CommPartner;

typedef struct {
    int count;
    CommPartner *list;
} CommPartners;

static inline int comm_partners_items(CommPartners partners)
{
    int items = 0;
    for (int n = 0; n < partners.count; n++)
        items += partners.list[n].items;
    return items;
}

// A delivery between ranks that know of each other, which costs the same in a group of any size. Each rank in `to` must
// have this one in its `from`. The items go and come in the order of the lists, and `from` learns their numbers.
void *comm_swap(const Comm *comm, const void *items, size_t item_bytes, CommPartners to, CommPartners from);

// A barrier that leaves the processor to others while it waits.
void comm_rest(const Comm *comm);
