// Totals of what kernels have added to stripes, as in core/kernels/sums.h.
#pragma once

#include "comm/transport.h"

// `stripes` is a buffer of SUM_STRIPES stripes of `stride` doubles, and `pinned` has room for it. Leaves their sum in
// the first stripe of `pinned`, and returns that. Blocks.
double *totals_on_rank(Stream *stream, const double *stripes, double *pinned, int stride);

// The same over all ranks, for kernels. If every transport runs in stream order, the totals stay on the devices, and go
// up and down a tree of ranks. Otherwise the hosts wait for their devices, and MPI adds. All ranks get the same bits.
typedef struct Totals Totals;

// For the first `count` places of a stripe. `routes` is as for exchange_create. NULL for a single rank.
Totals *totals_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes, int stride, int count);
// These two are collective. The second queues the sum, and returns the buffer that will hold it.
void totals_destroy(Totals *totals);
double *totals_over_ranks(Totals *totals, double *stripes);
