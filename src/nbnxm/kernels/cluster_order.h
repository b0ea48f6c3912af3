// Between the state's order and the cluster order: positions go one way, and forces the other.
#pragma once

#include "nbnxm/kernels/tables.h"

typedef struct {
    GLOBAL Float4 *xq, *shifts;
    GLOBAL Float4 *state_xq, *state_shifts;
    GLOBAL int *slot; // by place; -1 for a filler
    int first, end;
} ReorderArgs;

// A lane per place. The shifts are copied too, so that a barostat may stretch the state's while the lists are pruned.
DEVICE void reorder_positions(Lane lane, const ReorderArgs *args)
{
    const int place = args->first + lane_item(lane);
    if (place < SHIFTS)
        args->shifts[place] = args->state_shifts[place];
    if (place >= args->end)
        return;
    const int slot = args->slot[place];
    args->xq[place] = slot >= 0 ? args->state_xq[slot] : with_w(vec3(FAR_AWAY, FAR_AWAY, FAR_AWAY), 0);
}
KERNEL(reorder_positions, ReorderArgs)

typedef struct {
    GLOBAL Float4 *force, *arrived; // by slot
    GLOBAL float *pair_force;       // three for each place
    GLOBAL int *place;              // by slot; -1 for a filler
    int first, end;
    long has_arrived; // forces from the other side; a long leaves no padding for graphs to compare
} ForceSumArgs;

// A lane per slot. Nothing else may add to those slots meanwhile.
DEVICE void sum_forces(Lane lane, const ForceSumArgs *args)
{
    const int slot = args->first + lane_item(lane), place = slot < args->end ? args->place[slot] : -1;
    if (place < 0)
        return;
    const GLOBAL float *pair = args->pair_force + 3 * place;
    Vec3 force = vec_add(xyz(args->force[slot]), vec3(pair[0], pair[1], pair[2]));
    if (args->has_arrived)
        force = vec_add(force, xyz(args->arrived[slot]));
    args->force[slot] = with_w(force, 0);
}
KERNEL(sum_forces, ForceSumArgs)
