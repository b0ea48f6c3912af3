// Measures the home atoms' speeds, how far they have moved since the search, and how well their constraints hold. Each
// team takes a share; the host joins the shares.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/atoms.h"

typedef struct {
    float mass;
    int leads; // its constraint group. The other atoms of a group also turn, which takes them nowhere
    int first_constraint, constraint_end;
} SurveyAtom;

// Each constraint is filed under one of its two atoms.
typedef struct {
    int offset; // of the other's id
    int of_water;
    float length;
} SurveyConstraint;

typedef struct {
    float twice_kinetic, twice_kinetic_squared; // sums over atoms of m v^2, and of its square
    float leaders, moved_squared;               // sums too
    float farthest_squared, extent;             // these and the rest are maxima
    float water_error, other_error;
} SurveyShare;

typedef struct {
    GLOBAL SurveyAtom *topology;
    GLOBAL SurveyConstraint *constraints;
    GLOBAL Float4 *start; // by slot: where the search found it, in cell vectors, which a barostat leaves alone
    GLOBAL SurveyShare *shares;
    Atoms atoms;
    int teams;
} SurveyArgs;

// A lane per home slot.
DEVICE void note_start(Lane lane, const SurveyArgs *args)
{
    const int slot = lane_item(lane);
    if (slot < atoms_home_slots(&args->atoms))
        args->start[slot] = with_w(cell_fractions(*args->atoms.cell, xyz(args->atoms.xq[slot])), 0);
}
KERNEL(note_start, SurveyArgs)

// The few coupled constraints that join two domains are left to the verdict at the end.
DEVICE void survey_constraints(const SurveyArgs *args, SurveyAtom atom, int id, Vec3 x, SurveyShare *own)
{
    const Atoms *atoms = &args->atoms;
    for (int n = atom.first_constraint; n < atom.constraint_end; n++) {
        const SurveyConstraint constraint = args->constraints[n];
        const int other = atoms_find(atoms, id + constraint.offset);
        if (other < 0 || other >= atoms_home_slots(atoms))
            continue;
        const Vec3 bond = cell_difference(*atoms->cell, x, xyz(atoms->xq[other]));
        const float error = fabsf(sqrtf(vec_dot(bond, bond)) / constraint.length - 1);
        own->water_error = fmaxf(own->water_error, constraint.of_water ? error : 0);
        own->other_error = fmaxf(own->other_error, constraint.of_water ? 0 : error);
    }
}

DEVICE void survey_atoms(Lane lane, const SurveyArgs *args)
{
    const Atoms *atoms = &args->atoms;
    const int share = (atoms_home_slots(atoms) + args->teams - 1) / args->teams;
    const int end = int_min((lane.team + 1) * share, atoms_home_slots(atoms));
    SurveyShare own = {0, 0, 0, 0, 0, 0, 0, 0};
    for (int slot = lane.team * share + lane.index; slot < end; slot += TEAM) {
        const int id = atoms->id[slot];
        if (id < 0)
            continue;
        const SurveyAtom atom = args->topology[atoms->topology_index[slot]];
        const Vec3 x = xyz(atoms->xq[slot]), v = xyz(atoms->velocity[slot]);
        const float twice_kinetic = atom.mass * vec_dot(v, v);
        own.twice_kinetic += twice_kinetic;
        own.twice_kinetic_squared += twice_kinetic * twice_kinetic;
        own.extent = fmaxf(fmaxf(own.extent, fabsf(x.x)), fmaxf(fabsf(x.y), fabsf(x.z)));
        if (atom.leads) {
            const Vec3 moved = vec_sub(x, cell_vector(*atoms->cell, xyz(args->start[slot])));
            own.leaders += 1;
            own.moved_squared += vec_dot(moved, moved);
            own.farthest_squared = fmaxf(own.farthest_squared, vec_dot(moved, moved));
        }
        survey_constraints(args, atom, id, x, &own);
    }
    SurveyShare all;
    all.twice_kinetic = team_sum(lane, own.twice_kinetic);
    all.twice_kinetic_squared = team_sum(lane, own.twice_kinetic_squared);
    all.leaders = team_sum(lane, own.leaders);
    all.moved_squared = team_sum(lane, own.moved_squared);
    all.farthest_squared = team_most(lane, own.farthest_squared);
    all.extent = team_most(lane, own.extent);
    all.water_error = team_most(lane, own.water_error);
    all.other_error = team_most(lane, own.other_error);
    if (lane.index == 0)
        args->shares[lane.team] = all;
}
KERNEL(survey_atoms, SurveyArgs)
