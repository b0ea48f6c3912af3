// Adds the sums of one device to those of another.
#pragma once

#include "backends/kernel.h"

typedef struct {
    GLOBAL double *sums, *arrived;
} AddSumsArgs;

// A lane for each place of every stripe.
DEVICE void add_arrived_sums(Lane lane, const AddSumsArgs *args)
{
    if (lane_item(lane) < SUM_STRIPES * SUM_COUNT)
        args->sums[lane_item(lane)] += args->arrived[lane_item(lane)];
}
KERNEL(add_arrived_sums, AddSumsArgs)
