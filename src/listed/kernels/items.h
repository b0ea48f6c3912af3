// A rank's list of *items*, and how a search fills it. An item is one listed term, or several periodic torsions of the
// same four atoms.
#pragma once

#include "core/kernels/atoms.h"
#include "core/kernels/interactions.h"
#include "listed/kernels/potentials.h"

// An item in a molecule type's table, filed under its first atom.
typedef struct {
    int parameters;
    int offset[TERM_ATOMS - 1]; // the other atoms' ids, less the first's
} ItemPattern;

// All types share one list, in which each has a stretch of whole teams.
typedef struct {
    GLOBAL Int4 *slots;
    GLOBAL int *fifth_slot; // of CMAP's stretch
    GLOBAL int *parameter_index;
    GLOBAL int *found;         // by type; see backends/retry.h
    GLOBAL int *pattern_start; // by type and topology index
    GLOBAL ItemPattern *patterns;
    GLOBAL Float4 *parameters, *cmap;
    GLOBAL Float4 *anchors; // for each atom of a tile: the fixed part, and the fraction from the centre of the cell
    Atoms atoms;
    int start[LISTED_TYPES + 1], count[LISTED_TYPES];
    int atoms_per_item[LISTED_TYPES];
    int present[LISTED_TYPES], present_count; // the types that the system has, of those that are wanted
    int topology_atoms, cmap_size;

    int tile_atoms, tiles[3];
    // What a step of one tile along each axis adds to the two parts of an anchor.
    Cell tile_fixed;
    Vec3 tile_fraction;
} ListedArgs;

// This rank has the item if it has all its atoms, side by side, in zones with no common bit. Along a split axis, an
// atom that is nearer through the periodic boundary is not beside the first: that image is another rank's.
DEVICE bool find_item(const Atoms *atoms, ItemPattern pattern, int size, int slot[TERM_ATOMS])
{
    const int id = atoms->id[slot[0]];
    UNROLL
    for (int k = 1; k < TERM_ATOMS; k++)
        slot[k] = k < size ? atoms_find(atoms, id + pattern.offset[k - 1]) : slot[0];
    int common_bits = zone_of(atoms->zone_end, slot[0]);
    UNROLL
    for (int k = 1; k < TERM_ATOMS; k++) {
        if (slot[k] < 0)
            return false;
        if (k >= size || !atoms->split_axes)
            continue;
        const Vec3 image = cell_image(*atoms->cell, vec_sub(xyz(atoms->xq[slot[k]]), xyz(atoms->xq[slot[0]])));
        if (((image.x != 0) | (image.y != 0) << 1 | (image.z != 0) << 2) & atoms->split_axes)
            return false;
        common_bits &= zone_of(atoms->zone_end, slot[k]);
    }
    return common_bits == 0;
}

// The last lane whose `before` is at most n. `before` must not fall from lane to lane.
DEVICE int lane_that_holds(Lane lane, int before, int n)
{
    int holder = 0;
    UNROLL
    for (int stride = TEAM / 2; stride > 0; stride /= 2)
        holder += team_shuffle_int(lane, before, holder + stride) <= n ? stride : 0;
    return holder;
}

// A team takes TEAM slots and one type. It deals the patterns of those slots evenly to its lanes, since most atoms have
// none and a few have dozens, and appends a round of them with one atomic addition. So items stay in order of slot.
DEVICE void assign_items(Lane lane, const ListedArgs *args)
{
    const int type = args->present[lane.team % args->present_count],
              first_slot = lane.team / args->present_count * TEAM;
    const int own = first_slot + lane.index;
    int begin = 0, end = 0, total = 0;
    if (own < atoms_slots(&args->atoms) && args->atoms.id[own] >= 0) {
        const int key = type * args->topology_atoms + args->atoms.topology_index[own];
        begin = args->pattern_start[key];
        end = args->pattern_start[key + 1];
    }
    const int before = team_scan(lane, end - begin, &total);
    for (int dealt = 0; dealt < total; dealt += TEAM) {
        const int n = dealt + lane.index, holder = lane_that_holds(lane, before, n);
        const int index = n + team_shuffle_int(lane, begin - before, holder);
        int slot[TERM_ATOMS] = {first_slot + holder};
        const bool here = n < total && find_item(&args->atoms, args->patterns[index], args->atoms_per_item[type], slot);
        const int place = args->start[type] + team_append(lane, &args->found[type], here);
        if (here && place < args->start[type + 1]) {
            const Int4 packed = {slot[0], slot[1], slot[2], slot[3]};
            args->slots[place] = packed;
            args->parameter_index[place] = args->patterns[index].parameters;
            if (type == INTERACTION_CMAP)
                args->fifth_slot[place - args->start[INTERACTION_CMAP]] = slot[4];
        }
    }
}
KERNEL(assign_items, ListedArgs)
