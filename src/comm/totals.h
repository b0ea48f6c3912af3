// Totals of what kernels have added to stripes, as in core/kernels/sums.h.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"

// `stripes` is a buffer of SUM_STRIPES stripes of `stride` doubles, and `pinned` has room for it. Leaves their sum in
// the first stripe of `pinned`, and returns that. Blocks.
double *totals_on_rank(Stream *stream, const double *stripes, double *pinned, int stride);

// The same for the first `count` places, over all ranks. Collective.
void totals_over_ranks(Stream *stream, const Comm *comm, const double *stripes, double *pinned, int stride, int count,
                       float *totals);
