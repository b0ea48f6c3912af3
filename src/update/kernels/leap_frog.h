// The whole update in one pass. A lane takes one constraint group: it reads and clears the forces, makes the leap-frog
// step, applies the constraints, and measures what the thermostat and the energies need.
#pragma once

#include "core/kernels/atoms.h"
#include "update/kernels/barostat.h"
#include "update/kernels/constraints.h"
#include "update/kernels/thermostat.h"

typedef struct __attribute__((aligned(8))) {
    int kind; // of the leader
    int slot[LARGEST_GROUP];
} Group;

// All forms share one list, in which each has a stretch of whole teams.
typedef struct {
    GLOBAL Group *groups;
    GLOBAL int *group_count;   // by form
    GLOBAL GroupShape *shapes; // by kind; of size 0 for a virtual site, and for an atom that is not a leader
    GLOBAL Float4 *moves;      // by slot, of the atoms in a network of constraints
    GLOBAL double *motion;
    GLOBAL ThermostatState *thermostat;
    GLOBAL BarostatState *barostat;
    Atoms atoms;
    int start[GROUP_FORMS + 1];
    int lincs_order, lincs_iterations;

    float dt, inverse_dt;
    int coupled;            // the thermostat's state is for this step
    int dragged;            // the barostat's strain is for this step, and slows the atoms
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
    int baths, motion_groups;
    int friction; // Nose-Hoover or Parrinello-Rahman
    int network;
} UpdateFlavour;

typedef struct {
    Tensor kinetic, moment; // as in core/kernels/sums.h
    float constraint_error;
    float bath_kinetic[MOST_BATHS];
    Vec3 momentum[MOST_MOTION_GROUPS];
} UpdateSums;

// An atom's bath and motion group, and what they ask of it in this step.
typedef struct {
    int bath, motion_group;
    float scale, force_scale;
    Vec3 drift;
} Coupling;

// Of a group's atom k.
DEVICE Coupling coupling_of(const UpdateArgs *args, UpdateFlavour flavour, const GroupShape *shape, int k)
{
    Coupling coupling = {flavour.baths > 1 ? shape->bath[k] : 0,
                         flavour.motion_groups > 1 ? shape->motion_group[k] : 0,
                         1,
                         1,
                         {0, 0, 0}};
    if (args->coupled) {
        const GLOBAL BathState *bath = &args->thermostat->bath[coupling.bath];
        const GLOBAL float *drift = args->thermostat->drift[coupling.motion_group];
        coupling.scale = bath->scale;
        coupling.force_scale = flavour.friction ? bath->force_scale : 1;
        coupling.drift = vec3(drift[0], drift[1], drift[2]);
    }
    return coupling;
}

// An atom in the middle of its step.
typedef struct {
    int slot;
    float inverse_mass;
    Coupling coupling;
    Vec3 x, old_v, v;
    float charge;
} Mover;

// An atom's step, as if it had no constraints. Stores nothing.
DEVICE Mover move_freely(const UpdateArgs *args, UpdateFlavour flavour, int slot, float inverse_mass, Coupling coupling)
{
    const Atoms *atoms = &args->atoms;
    const Vec3 old_v = vec_sub(xyz(atoms->velocity[slot]), coupling.drift);
    const Vec3 v = vec_step(vec_scale(coupling.scale, old_v), coupling.force_scale * args->dt * inverse_mass,
                            xyz(atoms->force[slot]));
    const Float4 xq = atoms->xq[slot];
    Mover atom = {slot, inverse_mass, coupling, xyz(xq), old_v, v, xq.w};
    if (flavour.friction && args->dragged)
        atom.v = vec_step(atom.v, -coupling.force_scale, along_axes(args->barostat->strain, old_v));
    return atom;
}

DEVICE Vec3 free_move(const UpdateArgs *args, Mover atom)
{
    return vec_scale(args->dt, atom.v);
}

// Adds the constraints' correction to the atom's move, stores the outcome, and measures it. For the virial, `arm` is
// the old position as seen from any point that all atoms of the same constraints share.
DEVICE void finish_move(const UpdateArgs *args, UpdateFlavour flavour, Mover atom, Vec3 arm, Vec3 correction,
                        UpdateSums *sums)
{
    const Atoms *atoms = &args->atoms;
    const Vec3 x = vec_add(atom.x, vec_step(correction, args->dt, atom.v));
    const Vec3 v = vec_step(atom.v, args->inverse_dt, correction);
    if (args->stores_x)
        atoms->xq[atom.slot] = with_w(x, atom.charge);
    atoms->velocity[atom.slot] = with_w(args->stores_v ? v : atom.old_v, 0);
    atoms->force[atom.slot] = with_w(vec3(0, 0, 0), 0);

    const float mass = 1 / atom.inverse_mass;
    UNROLL // an index that is not a constant would move the sums out of the registers
    for (int bath = 0; bath < flavour.baths; bath++)
        sums->bath_kinetic[bath] += 0.5F * (bath == atom.coupling.bath ? mass : 0) * vec_dot(v, v);
    UNROLL
    for (int group = 0; group < flavour.motion_groups; group++)
        sums->momentum[group] = vec_step(sums->momentum[group], group == atom.coupling.motion_group ? mass : 0, v);
    sums->kinetic = tensor_add_outer(sums->kinetic, atom.old_v, vec_scale(mass, atom.old_v));
    sums->kinetic = tensor_add_outer(sums->kinetic, v, vec_scale(mass, v));
    const Vec3 constraint_force = vec_scale(mass * args->inverse_dt * args->inverse_dt, correction);
    sums->moment = tensor_add_outer(sums->moment, arm, constraint_force);
}

DEVICE void team_add_motion(Lane lane, const UpdateArgs *args, UpdateFlavour flavour, int which, float value)
{
    const float total = team_sum(lane, value);
    const int stripe = lane.team % SUM_STRIPES * motion_stride(flavour.baths, flavour.motion_groups);
    if (lane.index == 0 && total != 0)
        atomic_add_double(&args->motion[stripe + which], total);
}

// Hands in what the team's lanes have measured.
DEVICE void team_add_update_sums(Lane lane, const UpdateArgs *args, UpdateFlavour flavour, const UpdateSums *sums)
{
    if (args->measures_motion) {
        UNROLL
        for (int bath = 0; bath < flavour.baths; bath++)
            team_add_motion(lane, args, flavour, bath, sums->bath_kinetic[bath]);
        UNROLL
        for (int group = 0; group < flavour.motion_groups; group++) {
            team_add_motion(lane, args, flavour, flavour.baths + 3 * group, sums->momentum[group].x);
            team_add_motion(lane, args, flavour, flavour.baths + 3 * group + 1, sums->momentum[group].y);
            team_add_motion(lane, args, flavour, flavour.baths + 3 * group + 2, sums->momentum[group].z);
        }
    }
    if (flavour.energies) {
        team_add_tensor(lane, args->atoms.sums, SUM_KINETIC, sums->kinetic);
        team_add_tensor(lane, args->atoms.sums, SUM_MOMENT, sums->moment);
        team_add_sum(lane, args->atoms.sums, SUM_CONSTRAINT_ERROR, sums->constraint_error);
    }
}

// `form` is a constant where this is called, so that each form gets code of its own size.
DEVICE void advance_group(const UpdateArgs *args, UpdateFlavour flavour, GroupForm form, Group group, UpdateSums *sums)
{
    const GroupShape shape = args->shapes[group.kind];
    const int most = form == GROUP_STAR ? LARGEST_GROUP : form == GROUP_WATER ? 3 : 1;
    const bool all_alike = flavour.baths == 1 && flavour.motion_groups == 1;
    Mover atom[LARGEST_GROUP];
    GroupMove move;
    UNROLL
    for (int k = 0; k < most; k++) { // the places beyond a star's size repeat its leader
        const Coupling coupling = k > 0 && all_alike ? atom[0].coupling : coupling_of(args, flavour, &shape, k);
        atom[k] = move_freely(args, flavour, group.slot[k], shape.inverse_mass[k], coupling);
        move.before[k] = vec_sub(atom[k].x, atom[0].x);
        move.after[k] = vec_step(move.before[k], args->dt, atom[k].v);
        move.correction[k] = vec3(0, 0, 0);
    }
    if (form == GROUP_WATER)
        settle(&shape, &move);
    if (form == GROUP_STAR)
        lincs(&shape, args->lincs_order, args->lincs_iterations, &move);
    if (form == GROUP_SINGLE && flavour.network && shape.in_network) // the network has added its own virial
        move.correction[0] = vec_sub(xyz(args->moves[group.slot[0]]), free_move(args, atom[0]));

    UNROLL
    for (int k = 0; k < most; k++) {
        if (form == GROUP_STAR && k >= shape.size)
            break;
        finish_move(args, flavour, atom[k], move.before[k], move.correction[k], sums);
        if (form == GROUP_STAR && k > 0)
            sums->constraint_error += lincs_squared_error(shape.length[k], star_bond(&move, k));
    }
}

DEVICE void leap_frog(Lane lane, const UpdateArgs *args, UpdateFlavour flavour)
{
    const int item = lane_item(lane), form = (item >= args->start[1]) + (item >= args->start[2]);
    UpdateSums sums = {0};
    if (item - value_at(args->start, form) < args->group_count[form]) {
        if (form == GROUP_STAR)
            advance_group(args, flavour, GROUP_STAR, args->groups[item], &sums);
        else if (form == GROUP_WATER)
            advance_group(args, flavour, GROUP_WATER, args->groups[item], &sums);
        else
            advance_group(args, flavour, GROUP_SINGLE, args->groups[item], &sums);
    }
    team_add_update_sums(lane, args, flavour, &sums);
}
TUNED_KERNEL(leap_frog, UpdateArgs, UpdateFlavour, .scratch_bytes = 0, .block_teams = 2)

// Comes first if there is a network of constraints, which needs all its atoms' moves at once. A lane per single atom.
DEVICE void propose_moves(Lane lane, const UpdateArgs *args, UpdateFlavour flavour)
{
    if (lane_item(lane) >= args->group_count[GROUP_SINGLE])
        return;
    const Group group = args->groups[args->start[GROUP_SINGLE] + lane_item(lane)];
    const GroupShape shape = args->shapes[group.kind];
    const Mover atom =
        move_freely(args, flavour, group.slot[0], shape.inverse_mass[0], coupling_of(args, flavour, &shape, 0));
    args->moves[atom.slot] = with_w(free_move(args, atom), 0);
}
TUNED_KERNEL(propose_moves, UpdateArgs, UpdateFlavour, .scratch_bytes = 0)
