// Finds a rank's listed terms at a search, and computes them in every step.
#pragma once

#include "core/kernels/atoms.h"
#include "core/kernels/interactions.h"
#include "listed/kernels/potentials.h"

// A term in a molecule type's table, filed under its first atom.
typedef struct __attribute__((aligned(16))) {
    int parameters;
    int offset[3]; // the other atoms' ids, less the first's
} TermPattern;

// All types share one list, in which each has a stretch of whole teams.
typedef struct {
    GLOBAL Int4 *slots;
    GLOBAL int *parameter_index;
    GLOBAL int *found;         // by type; may exceed the room, and the host then tries again with more
    GLOBAL int *pattern_start; // by kind and type
    GLOBAL TermPattern *patterns;
    GLOBAL Float4 *parameters;
    Atoms atoms;
    int start[LISTED_TYPES + 1], count[LISTED_TYPES];
    int atoms_per_term[LISTED_TYPES];
} ListedArgs;

// This rank has the term if it has all its atoms, side by side, in zones with no common bit. Along a split axis, an
// atom that is nearer through the periodic boundary is not beside the first: that image is another rank's.
DEVICE bool find_term(const Atoms *atoms, TermPattern pattern, int size, int slot[4])
{
    int common_bits = zone_of(atoms->zone_end, slot[0]);
    UNROLL
    for (int k = 1; k < 4; k++) {
        if (k >= size)
            break;
        slot[k] = atoms_find(atoms, atoms->id[slot[0]] + pattern.offset[k - 1]);
        if (slot[k] < 0)
            return false;
        const Vec3 image = cell_image(*atoms->cell, vec_sub(xyz(atoms->xq[slot[k]]), xyz(atoms->xq[slot[0]])));
        if (((image.x != 0) | (image.y != 0) << 1 | (image.z != 0) << 2) & atoms->split_axes)
            return false;
        common_bits &= zone_of(atoms->zone_end, slot[k]);
    }
    return common_bits == 0;
}

// A lane per slot and type, with the slots running fastest.
DEVICE void assign_terms(Lane lane, const ListedArgs *args)
{
    const int slots = atoms_slots(&args->atoms), type = lane_item(lane) / slots, first = lane_item(lane) % slots;
    if (type >= LISTED_TYPES || args->atoms.id[first] < 0)
        return;
    const GLOBAL int *range = &args->pattern_start[args->atoms.kind[first] * LISTED_TYPES + type];
    for (int n = range[0]; n < range[1]; n++) {
        int slot[4] = {first, first, first, first};
        if (!find_term(&args->atoms, args->patterns[n], args->atoms_per_term[type], slot))
            continue;
        const int place = args->start[type] + atomic_add_int(&args->found[type], 1);
        if (place < args->start[type + 1]) {
            const Int4 packed = {slot[0], slot[1], slot[2], slot[3]};
            args->slots[place] = packed;
            args->parameter_index[place] = args->patterns[n].parameters;
        }
    }
}
KERNEL(assign_terms, ListedArgs)

typedef struct {
    int energies; // and the virial
} ListedFlavour;

DEVICE void compute_term(const ListedArgs *args, int type, int item, ListedTerm *term, Tensor *moment)
{
    const Int4 packed = args->slots[item];
    const int slot[4] = {packed.x, packed.y, packed.z, packed.w}, size = args->atoms_per_term[type];
    const Float4 parameters = args->parameters[args->parameter_index[item]];
    const Cell cell = *args->atoms.cell;
    Float4 xq[4];
    UNROLL
    for (int k = 0; k < 4; k++)
        xq[k] = args->atoms.xq[slot[k]];
    UNROLL
    for (int k = 1; k < 4; k++)
        term->x[k] = cell_difference(cell, xyz(xq[k]), xyz(xq[0]));

    if (type == INTERACTION_BOND)
        harmonic_bond(term, parameters);
    else if (type == INTERACTION_ANGLE)
        harmonic_angle(term, parameters);
    else if (type == INTERACTION_PAIR)
        scaled_pair(term, parameters, xq[0].w * xq[1].w);
    else
        periodic_dihedral(term, parameters);

    Vec3 on_first = vec3(0, 0, 0);
    UNROLL
    for (int k = 1; k < 4; k++)
        if (k < size) {
            atomic_add_vec(&args->atoms.force[slot[k]], term->force[k]);
            on_first = vec_sub(on_first, term->force[k]);
            *moment = tensor_add_outer(*moment, term->x[k], term->force[k]);
        }
    atomic_add_vec(&args->atoms.force[slot[0]], on_first);
}

DEVICE void listed_forces(Lane lane, const ListedArgs *args, ListedFlavour flavour)
{
    int type = 0;
    for (int t = 1; t < LISTED_TYPES; t++)
        type += lane.team * TEAM >= args->start[t];
    ListedTerm term = {0};
    Tensor moment = tensor_zero();
    if (lane_item(lane) - args->start[type] < args->count[type])
        compute_term(args, type, lane_item(lane), &term, &moment);
    if (flavour.energies) {
        team_add_sum(lane, args->atoms.sums, type, term.energy); // the energy terms begin in the order of the types
        team_add_sum(lane, args->atoms.sums, TERM_COULOMB_14, term.coulomb);
        team_add_tensor(lane, args->atoms.sums, SUM_MOMENT, moment);
    }
}
TUNED_KERNEL(listed_forces, ListedArgs, ListedFlavour, .scratch_bytes = 0)
