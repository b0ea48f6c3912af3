#include "comm/totals.h"

#include "core/kernels/sums.h"

double *totals_on_rank(Stream *stream, const double *stripes, double *pinned, int stride)
{
    stream_download(stream, pinned, stripes, 0, sizeof *pinned * SUM_STRIPES * stride);
    stream_wait(stream);
    for (int stripe = 1; stripe < SUM_STRIPES; stripe++)
        for (int n = 0; n < stride; n++)
            pinned[n] += pinned[stripe * stride + n];
    return pinned;
}

void totals_over_ranks(Stream *stream, const Comm *comm, const double *stripes, double *pinned, int stride, int count,
                       float *totals)
{
    comm_sum(comm, totals_on_rank(stream, stripes, pinned, stride), count);
    for (int n = 0; n < count; n++)
        totals[n] = (float)pinned[n];
}
