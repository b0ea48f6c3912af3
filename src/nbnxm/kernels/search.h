// Builds the outer list. A team takes one i-cluster, collects its j-atoms in local memory, and writes them out as one
// row, or as several if they are many.
#pragma once

#include "nbnxm/kernels/search_walk.h"

enum { LONGEST_ROW = 1024, MOST_MASKS = 128 };

typedef struct {
    // The ids between which each i-atom's exclusions lie, itself included.
    int lowest[CLUSTER], span[CLUSTER];
    Entry plain[LONGEST_ROW]; // those with LJ from the front, the others from the back
    Entry masked[MOST_MASKS];
    unsigned short masks[MOST_MASKS];
} SearchScratch;

DEVICE void write_row(Lane lane, const SearchArgs *args, Search *search)
{
    const LOCAL SearchScratch *scratch = (LOCAL SearchScratch *)lane.scratch;
    const int masked = search->masked, lj_end = masked + search->with_lj, end = lj_end + search->charge_only;
    const int lines = (end + ROW_LINE - 1) / ROW_LINE;
    int index = 0, first_line = 0, first_mask = 0;
    if (lane.index == 0) {
        index = atomic_add_int(&args->size[LIST_ROWS], 1);
        first_line = atomic_add_int(&args->size[LIST_LINES], lines);
        first_mask = atomic_add_int(&args->size[LIST_MASKS], masked);
    }
    index = team_shuffle_int(lane, index, 0);
    first_line = team_shuffle_int(lane, first_line, 0);
    first_mask = team_shuffle_int(lane, first_mask, 0);
    team_sync(lane);
    if (row_has_room(args, index, first_line + lines, first_mask + masked)) {
        const PairRow row = {search->cluster, first_line, first_mask, masked, {lj_end, end}, {0, 0}};
        if (lane.index == 0)
            args->list.rows[index] = row;
        GLOBAL Entry *entries = args->list.outer + (size_t)first_line * ROW_LINE;
        for (int n = lane.index; n < masked; n += TEAM) {
            entries[n] = scratch->masked[n];
            args->list.masks[first_mask + n] = scratch->masks[n];
        }
        for (int n = masked + lane.index; n < end; n += TEAM)
            entries[n] = scratch->plain[n < lj_end ? n - masked : LONGEST_ROW - 1 - (n - lj_end)];
    }
    team_sync(lane);
    search->masked = search->with_lj = search->charge_only = 0;
}

DEVICE int pair_mask(Lane lane, const SearchArgs *args, int cluster, int slot, int id)
{
    const LOCAL SearchScratch *scratch = (LOCAL SearchScratch *)lane.scratch;
    unsigned suspects = 0;
    UNROLL
    for (int i = 0; i < CLUSTER; i++)
        suspects |= (unsigned)((unsigned)id - (unsigned)scratch->lowest[i] < (unsigned)scratch->span[i]) << i;
    int mask = FULL_MASK;
    for (; suspects; suspects &= suspects - 1) {
        const int i = lowest_bit(suspects), difference = id - args->atoms.id[cluster * CLUSTER + i];
        const PairAtom atom = args->grid.topology[args->atoms.topology_index[cluster * CLUSTER + i]];
        for (int n = atom.first_exclusion; n < atom.exclusion_end; n++)
            if (args->exclusions[n] == difference)
                mask &= ~(1 << i);
    }
    if (slot / CLUSTER == cluster) { // each pair once, and no atom with itself
        const int earlier = (1 << slot % CLUSTER) - 1;
        mask &= earlier | earlier << CLUSTER;
    }
    return mask;
}

DEVICE void search_slots(Lane lane, const SearchArgs *args, Search *search, int first, int end, int shift)
{
    LOCAL SearchScratch *scratch = (LOCAL SearchScratch *)lane.scratch;
    const Vec3 offset = xyz(args->atoms.shifts[shift]);
    for (; first < end; first += TEAM) {
        const int slot = int_min(first + lane.index, end - 1), id = args->atoms.id[slot];
        const bool has_lj = args->grid.topology[args->atoms.topology_index[slot]].has_lj;
        const Vec3 x = vec_add(xyz(args->atoms.xq[slot]), offset);
        const bool near =
            probe_reaches(&search->probe, x, args->radius * args->radius) && id >= 0 && first + lane.index < end;
        const int mask = near ? pair_mask(lane, args, search->cluster, slot, id) : 0;

        const TeamMask masked = team_ballot(lane, mask != 0 && mask != FULL_MASK);
        const TeamMask with_lj = team_ballot(lane, mask == FULL_MASK && has_lj);
        const TeamMask charge_only = team_ballot(lane, mask == FULL_MASK && !has_lj);
        if (mask == FULL_MASK) {
            const int place = has_lj ? search->with_lj + team_rank(lane, with_lj)
                                     : LONGEST_ROW - 1 - search->charge_only - team_rank(lane, charge_only);
            scratch->plain[place] = entry_make(slot, shift);
        } else if (mask != 0) {
            const int place = search->masked + team_rank(lane, masked);
            scratch->masked[place] = entry_make(slot, shift);
            scratch->masks[place] = (unsigned short)mask;
        }
        search->masked += bit_count(masked);
        search->with_lj += bit_count(with_lj);
        search->charge_only += bit_count(charge_only);
        if (search->with_lj + search->charge_only > args->row_limit - TEAM || search->masked > MOST_MASKS - TEAM)
            write_row(lane, args, search);
    }
}

DEVICE void search_pairs(Lane lane, const SearchArgs *args, NoFlavour flavour)
{
    (void)flavour;
    LOCAL SearchScratch *scratch = (LOCAL SearchScratch *)lane.scratch;
    const Atoms *atoms = &args->atoms;
    const int first_slot = lane.team * CLUSTER;
    Search search;
    search_begin(&search, atoms, lane.team);
    for (int i = lane.index; i < CLUSTER; i += TEAM) {
        const int id = atoms->id[first_slot + i];
        const PairAtom atom = args->grid.topology[atoms->topology_index[first_slot + i]];
        scratch->lowest[i] = id + atom.lowest;
        scratch->span[i] = id >= 0 ? atom.highest - atom.lowest + 1 : 0;
    }
    team_sync(lane);
    search_zones(lane, args, &search);
    if (search.masked + search.with_lj + search.charge_only > 0)
        write_row(lane, args, &search);
}
TUNED_KERNEL(search_pairs, SearchArgs, NoFlavour, SCRATCH(SearchScratch), .resident_teams = 20)
