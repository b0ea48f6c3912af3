// Sums over ranks of what the kernels have measured for a coupling.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"

// `stripes` is a buffer of SUM_STRIPES stripes of `stride` doubles, and `pinned` has room for it. Gives the first
// `count` places, summed over all stripes and ranks. Collective, and blocks.
void totals_over_ranks(Stream *stream, const Comm *comm, const double *stripes, double *pinned, int stride, int count,
                       float *totals);
