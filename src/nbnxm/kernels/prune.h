// Prunes a row of the list: as part of the pair kernel, or in a kernel of its own.
#pragma once

#include "nbnxm/kernels/pair_args.h"

// Beyond the row's end, an entry that leads far away.
DEVICE Entry entry_at(const GLOBAL Entry *entries, int index, int end)
{
    return index < end ? entries[index] : entry_make(0, NO_SHIFT);
}

DEVICE Vec3 shifted(const PairArgs *args, Entry entry, Float4 xq)
{
    return vec_add(xyz(xq), xyz(args->atoms.shifts[entry_shift(entry)]));
}

// Makes the inner form of `row`, which is number `row_index`, and returns its ends. There is little to compute between
// two loads, so a lane takes two entries at a time, and asks for them a round ahead.
DEVICE RowEnds prune_row(Lane lane, const PairArgs *args, int row_index, PairRow row)
{
    enum { AT_ONCE = 2 };
    Probe probe;
    probe_load(&probe, args->atoms.xq, row.cluster);
    const GLOBAL Entry *outer = args->list.outer + (size_t)row.first_line * ROW_LINE;
    GLOBAL Entry *inner = args->list.inner + (size_t)row.first_line * ROW_LINE;
    RowEnds kept = {0, 0};
    Entry next[AT_ONCE];
    UNROLL
    for (int k = 0; k < AT_ONCE; k++)
        next[k] = entry_at(outer, lane.index + k * TEAM, row.outer.end);
    for (int first = 0; first < row.outer.end; first += AT_ONCE * TEAM) {
        Entry entry[AT_ONCE];
        bool keep[AT_ONCE];
        UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            const int index = first + k * TEAM + lane.index;
            entry[k] = next[k];
            next[k] = entry_at(outer, index + AT_ONCE * TEAM, row.outer.end);
            const Vec3 x = shifted(args, entry[k], args->atoms.xq[entry_slot(entry[k])]);
            keep[k] = probe_reaches(&probe, x, args->inner_radius_squared);
            keep[k] |= index < row.masked;
        }
        UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            const TeamMask keepers = team_ballot(lane, keep[k]);
            if (keep[k])
                inner[kept.end + team_rank(lane, keepers)] = entry[k];
            kept.end += bit_count(keepers);
            kept.lj_end += bit_count(team_ballot(lane, keep[k] && first + k * TEAM + lane.index < row.outer.lj_end));
        }
    }
    if (lane.index == 0)
        args->list.rows[row_index].inner = kept;
    return kept;
}

DEVICE void prune_rows(Lane lane, const PairArgs *args)
{
    const int index = args->first_pruned + lane.team;
    prune_row(lane, args, index, args->list.rows[index]);
}
KERNEL(prune_rows, PairArgs)
