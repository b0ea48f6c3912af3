// Kernels that exercise each part of the kernel language.
#pragma once

#include "backends/kernel.h"

typedef struct {
    GLOBAL float *to;
    GLOBAL const float *from;
    int count;
} ScaleArgs;

typedef struct {
    int factor, offset;
} ScaleFlavour;

DEVICE void scale(Lane lane, const ScaleArgs *args, ScaleFlavour flavour)
{
    if (lane_item(lane) < args->count)
        args->to[lane_item(lane)] = (float)flavour.factor * args->from[lane_item(lane)] + (float)flavour.offset;
}
TUNED_KERNEL(scale, ScaleArgs, ScaleFlavour, .block_teams = 1)

// What one lane got from the team operations on the values `item % 7`.
typedef struct {
    int odd_before, sum_before, total, next, mirrored, place, twos;
    float sum;
} TeamReport;

typedef struct {
    GLOBAL TeamReport *reports;
    GLOBAL int *length;
} CooperateArgs;

DEVICE void cooperate(Lane lane, const CooperateArgs *args, NoFlavour flavour)
{
    (void)flavour;
    const int value = lane_item(lane) % 7;
    TeamReport report;
    report.odd_before = team_rank(lane, team_ballot(lane, value % 2 == 1));
    report.sum_before = team_scan(lane, value, &report.total);
    report.next = team_shuffle_int(lane, value, (lane.index + 1) % TEAM);
    report.twos = lowest_bit((TeamMask)value + 7);
    report.sum = team_sum(lane, (float)value);
    report.place = team_append(lane, args->length, value);

    LOCAL int *shared = (LOCAL int *)lane.scratch;
    shared[lane.index] = value;
    team_sync(lane);
    report.mirrored = shared[TEAM - 1 - lane.index];
    args->reports[lane_item(lane)] = report;
}
TUNED_KERNEL(cooperate, CooperateArgs, NoFlavour, .scratch_bytes = WIDEST_TEAM * sizeof(int), .resident_teams = 16)

typedef struct {
    Float4 vector;
    double doubles;
    float floats;
    int ints, owner, claims;
} Contest;

typedef struct {
    GLOBAL Contest *contest;
} ContendArgs;

DEVICE void contend(Lane lane, const ContendArgs *args)
{
    GLOBAL Contest *contest = args->contest;
    atomic_add_vec(&contest->vector, vec3(1, 2, 3));
    atomic_add_double(&contest->doubles, 0.25);
    atomic_add_float(&contest->floats, 0.5F);
    atomic_add_int(&contest->ints, 2);
    if (atomic_set_if_empty(&contest->owner, lane_item(lane)))
        atomic_add_int(&contest->claims, 1);
}
KERNEL(contend, ContendArgs)

typedef struct {
    GLOBAL Float4 *results;
    GLOBAL const float *x;
    int count;
} EvaluateArgs;

DEVICE void evaluate(Lane lane, const EvaluateArgs *args)
{
    if (lane_item(lane) >= args->count)
        return;
    const float x = args->x[lane_item(lane)];
    args->results[lane_item(lane)] = with_w(vec3(fast_rsqrt(x), fast_exp(-x), sinf(x)), atan2f(x, 1));
}
KERNEL(evaluate, EvaluateArgs)
