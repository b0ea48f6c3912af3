// One stage of a sum over ranks: adds what has arrived to this rank's totals, and puts those into messages.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/sums.h"

typedef struct {
    GLOBAL double *totals, *stripes, *inbox, *outbox;
    int count, stride, width; // doubles: of the totals, of a stripe, and of a message
    int from_stripes, keeps;  // what the sum starts from; with neither, 0
    int arrived, leaving;     // messages
} TotalsArgs;

DEVICE void pass_totals(Lane lane, const TotalsArgs *args)
{
    const int item = lane_item(lane);
    if (item >= args->count)
        return;
    double sum = args->keeps ? args->totals[item] : 0;
    for (int stripe = 0; args->from_stripes && stripe < SUM_STRIPES; stripe++)
        sum += args->stripes[stripe * args->stride + item];
    for (int n = 0; n < args->arrived; n++)
        sum += args->inbox[n * args->width + item];
    args->totals[item] = sum;
    for (int n = 0; n < args->leaving; n++)
        args->outbox[n * args->width + item] = sum;
}
KERNEL(pass_totals, TotalsArgs)
