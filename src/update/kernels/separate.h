// The update in separate kernels: leap-frog for every atom, then LINCS, then SETTLE.
#pragma once

#include "update/kernels/group_step.h"

// A lane per home slot. Here `shapes` describes each atom by itself, with the form of its group. An atom that is a
// group makes its whole step, and any other leaves its free velocity in the place of its force.
DEVICE void integrate_atoms(Lane lane, const UpdateArgs *args, UpdateFlavour flavour)
{
    const Atoms *atoms = &args->atoms;
    const int slot = lane_item(lane);
    UpdateSums sums = {0};
    if (slot < atoms_home_slots(atoms) && atoms->id[slot] >= 0) {
        const int index = atoms->topology_index[slot];
        const GLOBAL GroupShape *shape = &args->shapes[index];
        if (shape->size > 0 && shape->form == GROUP_SINGLE) {
            advance_group(args, flavour, GROUP_SINGLE, 1, 1, &index, &slot, true, true, &sums);
        } else if (shape->size > 0) {
            const Coupling coupling = coupling_of(args, flavour, &index, 0);
            atoms->force[slot] = with_w(move_freely(args, flavour, &slot, shape->inverse_mass[0], coupling).v, 0);
        }
    }
    team_add_update_sums(lane, args, flavour, &sums);
}
TUNED_KERNEL(integrate_atoms, UpdateArgs, UpdateFlavour, .scratch_bytes = 0)

// A lane per group of that form.
DEVICE void constrain_groups(Lane lane, const UpdateArgs *args, UpdateFlavour flavour, GroupForm form, int most)
{
    UpdateSums sums = {0};
    if (lane_item(lane) < args->group_count[form]) {
        const ConstraintGroup group = args->groups[args->start[form] + lane_item(lane)];
        const int size = form == GROUP_STAR ? args->shapes[group.topology_index].size : most;
        move_group(args, flavour, form, most, size, true, &group.topology_index, group.slot, true, true, &sums);
    }
    team_add_update_sums(lane, args, flavour, &sums);
}

DEVICE void constrain_stars(Lane lane, const UpdateArgs *args, UpdateFlavour flavour)
{
    constrain_groups(lane, args, flavour, GROUP_STAR, LARGEST_GROUP);
}
TUNED_KERNEL(constrain_stars, UpdateArgs, UpdateFlavour, .scratch_bytes = 0, .block_teams = 2)

DEVICE void constrain_waters(Lane lane, const UpdateArgs *args, UpdateFlavour flavour)
{
    constrain_groups(lane, args, flavour, GROUP_WATER, 3);
}
TUNED_KERNEL(constrain_waters, UpdateArgs, UpdateFlavour, .scratch_bytes = 0, .block_teams = 2)
