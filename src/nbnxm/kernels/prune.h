// Reading a row of the list, and pruning it: as part of the pair kernel, or in a kernel of its own.
#pragma once

#include "nbnxm/kernels/pair_potential.h"

typedef struct {
    ListArrays list;
    GLOBAL Float2 *lj; // by slot
    PotentialTables tables;
    Atoms atoms;
    int row_count;
    int first_pruned, pruned_rows; // team 0 takes the first of them, so that the longest work starts first
    float inner_radius_squared;
    PairPotential potential;
} PairArgs;

// Reads a row, TEAM entries at a time. An atom's position is asked for one round before it is needed, and its entry
// two, because each takes hundreds of cycles to come.
typedef struct {
    const GLOBAL Entry *entries;
    int index, end; // the lane's place
    Entry entry, next_entry;
    Float4 xq;
} Reader;

DEVICE Entry reader_entry(const Reader *reader, int index)
{
    return index < reader->end ? reader->entries[index] : entry_make(0, NO_SHIFT);
}

DEVICE Reader reader_start(Lane lane, const PairArgs *args, const GLOBAL Entry *entries, int end)
{
    Reader reader;
    reader.entries = entries;
    reader.index = lane.index;
    reader.end = end;
    reader.entry = reader_entry(&reader, lane.index);
    reader.next_entry = reader_entry(&reader, lane.index + TEAM);
    reader.xq = args->atoms.xq[entry_slot(reader.entry)];
    return reader;
}

// Returns the current atom, shifted, and moves on.
DEVICE Float4 reader_take(Reader *reader, const PairArgs *args)
{
    const Float4 xq =
        with_w(vec_add(xyz(reader->xq), xyz(args->atoms.shifts[entry_shift(reader->entry)])), reader->xq.w);
    reader->index += TEAM;
    reader->entry = reader->next_entry;
    reader->xq = args->atoms.xq[entry_slot(reader->entry)];
    reader->next_entry = reader_entry(reader, reader->index + TEAM);
    return xq;
}

// Makes the inner form of `row`, which is number `row_index`, and returns its ends.
DEVICE RowEnds prune_row(Lane lane, const PairArgs *args, int row_index, Row row)
{
    Probe probe;
    probe_load(&probe, args->atoms.xq, row.cluster);
    const size_t first = (size_t)row.first_line * ROW_LINE;
    Reader reader = reader_start(lane, args, args->list.outer + first, row.outer.end);
    RowEnds kept = {0, 0};
    while (reader.index - lane.index < row.outer.end) {
        const int index = reader.index;
        const Entry entry = reader.entry;
        const Vec3 x = xyz(reader_take(&reader, args));
        const bool keep = probe_reaches(&probe, x, args->inner_radius_squared) || index < row.masked;
        const TeamMask keepers = team_ballot(lane, keep);
        if (keep)
            args->list.inner[first + kept.end + team_rank(lane, keepers)] = entry;
        kept.end += bit_count(keepers);
        kept.lj_end += bit_count(team_ballot(lane, keep && index < row.outer.lj_end));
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
