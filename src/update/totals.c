#include "update/totals.h"

#include "core/kernels/sums.h"

void totals_over_ranks(Stream *stream, const Comm *comm, const double *stripes, double *pinned, int stride, int count,
                       float *totals)
{
    stream_download(stream, pinned, stripes, 0, sizeof *pinned * SUM_STRIPES * stride);
    stream_wait(stream);
    for (int stripe = 1; stripe < SUM_STRIPES; stripe++)
        for (int n = 0; n < count; n++)
            pinned[n] += pinned[stripe * stride + n];
    comm_sum(comm, pinned, count);
    for (int n = 0; n < count; n++)
        totals[n] = (float)pinned[n];
}
