// The whole update in one pass. A lane takes one constraint group: it reads and clears the forces, makes the leap-frog
// step, applies the constraints, and measures what the thermostat and the energies need.
#pragma once

#include "core/kernels/atoms.h"
#include "update/kernels/constraints.h"
#include "update/kernels/coupling.h"

typedef struct __attribute__((aligned(8))) {
    int kind; // of the leader
    int slot[LARGEST_GROUP];
} Group;

// All forms share one list, in which each has a stretch of whole teams.
typedef struct {
    GLOBAL Group *groups;
    GLOBAL int *group_count;   // by form
    GLOBAL GroupShape *shapes; // by kind; of size 0 for an atom that is not a leader
    GLOBAL double *motion;
    GLOBAL CouplingState *coupling;
    Atoms atoms;
    int start[GROUP_FORMS + 1];
    int lincs_order, lincs_iterations;

    float dt, inverse_dt;
    int coupled;            // the coupling state is for this step
    int stores_x, stores_v; // if not, they stay as the step found them
    int measures_motion;
} UpdateArgs;

// A lane per home slot.
DEVICE void assign_groups(Lane lane, const UpdateArgs *args)
{
    const Atoms *atoms = &args->atoms;
    const int slot = lane_item(lane), id = slot < atoms_home_slots(atoms) ? atoms->id[slot] : -1;
    Group group = {id >= 0 ? atoms->kind[slot] : 0, {slot, slot, slot, slot, slot}};
    const GLOBAL GroupShape *shape = &args->shapes[group.kind];
    const int size = id >= 0 ? shape->size : 0;
    UNROLL
    for (int k = 1; k < LARGEST_GROUP; k++)
        if (k < size)
            group.slot[k] = atoms_find(atoms, id + shape->offset[k]);
    for (int form = 0; form < GROUP_FORMS; form++) {
        const bool mine = size > 0 && shape->form == form;
        const int place = team_append(lane, &args->group_count[form], mine);
        if (mine)
            args->groups[args->start[form] + place] = group;
    }
}
KERNEL(assign_groups, UpdateArgs)

typedef struct {
    int energies; // and the virial
} UpdateFlavour;

typedef struct {
    Tensor kinetic, moment; // as in core/kernels/sums.h
    float constraint_error;
    float new_kinetic;
    Vec3 momentum;
} UpdateSums;

// `form` is a constant where this is called, so that each form gets code of its own size.
DEVICE void advance_group(const UpdateArgs *args, GroupForm form, Group group, UpdateSums *sums)
{
    const Atoms *atoms = &args->atoms;
    const GroupShape shape = args->shapes[group.kind];
    const int most = form == GROUP_STAR ? LARGEST_GROUP : form == GROUP_WATER ? 3 : 1;
    const float scale = args->coupled ? args->coupling->scale : 1;
    const Vec3 drift = args->coupled ? args->coupling->drift : vec3(0, 0, 0);

    Float4 xq[LARGEST_GROUP];
    Vec3 old_v[LARGEST_GROUP], v[LARGEST_GROUP];
    GroupMove move;
    UNROLL
    for (int k = 0; k < most; k++) { // the places beyond a star's size repeat its leader
        xq[k] = atoms->xq[group.slot[k]];
        old_v[k] = vec_sub(xyz(atoms->velocity[group.slot[k]]), drift);
        v[k] = vec_step(vec_scale(scale, old_v[k]), args->dt * shape.inverse_mass[k], xyz(atoms->force[group.slot[k]]));
        move.before[k] = vec_sub(xyz(xq[k]), xyz(xq[0]));
        move.after[k] = vec_step(move.before[k], args->dt, v[k]);
        move.correction[k] = vec3(0, 0, 0);
    }
    if (form == GROUP_WATER)
        settle(&shape, &move);
    if (form == GROUP_STAR)
        lincs(&shape, args->lincs_order, args->lincs_iterations, &move);

    UNROLL
    for (int k = 0; k < most; k++) {
        if (form == GROUP_STAR && k >= shape.size)
            break;
        const Vec3 x = vec_add(xyz(xq[k]), vec_step(move.correction[k], args->dt, v[k]));
        v[k] = vec_step(v[k], args->inverse_dt, move.correction[k]);
        if (args->stores_x)
            atoms->xq[group.slot[k]] = with_w(x, xq[k].w);
        atoms->velocity[group.slot[k]] = with_w(args->stores_v ? v[k] : old_v[k], 0);
        atoms->force[group.slot[k]] = with_w(vec3(0, 0, 0), 0);

        const float mass = 1 / shape.inverse_mass[k];
        sums->new_kinetic += 0.5F * mass * vec_dot(v[k], v[k]);
        sums->momentum = vec_step(sums->momentum, mass, v[k]);
        sums->kinetic = tensor_add_outer(sums->kinetic, old_v[k], vec_scale(mass, old_v[k]));
        sums->kinetic = tensor_add_outer(sums->kinetic, v[k], vec_scale(mass, v[k]));
        const Vec3 constraint_force = vec_scale(mass * args->inverse_dt * args->inverse_dt, move.correction[k]);
        sums->moment = tensor_add_outer(sums->moment, move.before[k], constraint_force);
        if (form == GROUP_STAR && k > 0) {
            const Vec3 bond = star_bond(&move, k);
            const float error = sqrtf(vec_dot(bond, bond)) / shape.length[k] - 1;
            sums->constraint_error += error * error;
        }
    }
}

DEVICE void leap_frog(Lane lane, const UpdateArgs *args, UpdateFlavour flavour)
{
    const int item = lane_item(lane), form = (item >= args->start[1]) + (item >= args->start[2]);
    UpdateSums sums = {0};
    if (item - args->start[form] < args->group_count[form]) {
        if (form == GROUP_STAR)
            advance_group(args, GROUP_STAR, args->groups[item], &sums);
        else if (form == GROUP_WATER)
            advance_group(args, GROUP_WATER, args->groups[item], &sums);
        else
            advance_group(args, GROUP_SINGLE, args->groups[item], &sums);
    }
    if (args->measures_motion) {
        team_add_sum(lane, args->motion, MOTION_KINETIC, sums.new_kinetic);
        team_add_sum(lane, args->motion, MOTION_X, sums.momentum.x);
        team_add_sum(lane, args->motion, MOTION_Y, sums.momentum.y);
        team_add_sum(lane, args->motion, MOTION_Z, sums.momentum.z);
    }
    if (flavour.energies) {
        team_add_tensor(lane, args->atoms.sums, SUM_KINETIC, sums.kinetic);
        team_add_tensor(lane, args->atoms.sums, SUM_MOMENT, sums.moment);
        team_add_sum(lane, args->atoms.sums, SUM_CONSTRAINT_ERROR, sums.constraint_error);
    }
}
TUNED_KERNEL(leap_frog, UpdateArgs, UpdateFlavour, .scratch_bytes = 0, .block_teams = 2)
