// Reading a row of the list into vectors: to prune it, or to *pack* its j-atoms into an array, which stays in the
// first-level cache while the i-atoms run along it.
#pragma once

#include "nbnxm/simd/rows.h"

#include <limits.h>

#include "nbnxm/kernels/pair_args.h"

enum { MOST_VECTORS = LONGEST_CPU_ROW / SIMD_WIDTH };

typedef struct {
    SimdVec3 x;
    SimdFloat charge;
    SimdVec3 force;
} JAtoms;

typedef struct {
    int masked_end, lj_end, end;    // in vectors; one that holds two sections counts as the more general
    JAtoms atoms[MOST_VECTORS + 1]; // the pair loop reads one ahead
    SimdInt places[MOST_VECTORS];
    SimdInt masks[MOST_CPU_MASKS / SIMD_WIDTH];
    SimdFloat2 lj[MOST_VECTORS];
    // With LJ_TABLE: the j-atoms' types, and their coefficients with each type among the i-atoms.
    SimdInt types[MOST_VECTORS];
    SimdFloat2 coefficients[CLUSTER][MOST_VECTORS];
} PackedRow;

// A *place* is twice a slot: an x86 address can scale an index by 8 for nothing, but not by the 16 of a Float4.
enum { FLOAT4_STRIDE = sizeof(Float4) / 2, FLOAT2_STRIDE = sizeof(Float2) / 2 };

DEVICE int vectors_for(int entries)
{
    return (entries + SIMD_WIDTH - 1) / SIMD_WIDTH;
}

// Returns the number of vectors. The lanes beyond `end` repeat the first entry.
DEVICE int find_places(const Entry *entries, int end, SimdInt *places)
{
    const int last = (end - 1) / SIMD_WIDTH;
    const int slot_mask = (1 << SLOT_BITS) - 1;
    for (int v = 0; v < last; v++)
        places[v] = (simd_load_int(entries + v * SIMD_WIDTH) & slot_mask) * 2;
    const SimdInt rest = simd_select_int(simd_first(end - last * SIMD_WIDTH),
                                         simd_load_int(entries + last * SIMD_WIDTH), simd_int((int)entries[0]));
    places[last] = (rest & slot_mask) * 2;
    return last + 1;
}

// The entries of most vectors all have the same shift.
DEVICE SimdFloat4 gather_atoms(const Float4 *xq, const Float4 *shifts, const Entry *entries, const SimdInt *places)
{
    const SimdFloat4 atoms = simd_gather4_by(xq, (const int *)places, FLOAT4_STRIDE);
    const SimdInt own = simd_load_int(entries), differences = (own ^ (int)entries[0]) >> SLOT_BITS;
    SimdVec3 shift = simd_vec3(xyz(shifts[entry_shift(entries[0])]));
    if (__builtin_expect(simd_bits(simd_equal_int(differences, simd_int(0))) != SIMD_ALL, 0)) {
        int index[SIMD_WIDTH];
        for (int n = 0; n < SIMD_WIDTH; n++)
            index[n] = entry_shift(entries[n]);
        shift = simd_xyz(simd_gather4(shifts, index));
    }
    return simd_with_w(simd_vec_add(simd_xyz(atoms), shift), atoms.w);
}

DEVICE Entry *row_entries(Entry *array, const PairRow *row)
{
    return array + (size_t)row->first_line * ROW_LINE;
}

// A row is too short for the hardware to learn that it will be read to its end.
DEVICE void prefetch_entries(const Entry *entries, int end)
{
    for (int n = 0; n < end; n += CACHE_LINE / sizeof(Entry))
        __builtin_prefetch(entries + n, 0, 2);
}

static void prune_row(const PairArgs *args, PairRow *row)
{
    const int masked = row->masked, lj_end = row->outer.lj_end, end = row->outer.end;
    if (end == 0)
        return;
    Probe probe;
    probe_load(&probe, args->atoms.xq, row->cluster);
    const Entry *outer = row_entries(args->list.outer, row);
    SimdInt places[MOST_VECTORS];
    unsigned keep[MOST_VECTORS];
    const int vectors = find_places(outer, end, places);
    for (int v = 0; v < vectors; v++) {
        const SimdFloat4 xq = gather_atoms(args->atoms.xq, args->atoms.shifts, outer + v * SIMD_WIDTH, &places[v]);
        keep[v] = probe_reaches_lanes(&probe, simd_xyz(xq), args->inner_radius_squared);
        if (v * SIMD_WIDTH < masked)
            keep[v] |= lanes_before(masked, v * SIMD_WIDTH);
        if (v == vectors - 1)
            keep[v] &= lanes_before(end, v * SIMD_WIDTH);
    }

    Entry *inner = row_entries(args->list.inner, row);
    RowEnds kept = {0, 0};
    for (int v = 0; v < vectors; v++) {
        simd_compress(inner + kept.end, simd_load_int(outer + v * SIMD_WIDTH), keep[v]);
        if (v == vectors_for(lj_end) - 1)
            kept.lj_end = kept.end + bit_count(keep[v] & lanes_before(lj_end, v * SIMD_WIDTH));
        kept.end += bit_count(keep[v]);
    }
    row->inner = kept;
}

static void pack_row(PackedRow *packed, const PairArgs *args, const PairRow *row)
{
    const Entry *entries = row_entries(args->list.inner, row);
    const Float4 *xq = args->atoms.xq, *shifts = args->atoms.shifts;
    const int end = find_places(entries, row->inner.end, packed->places), lj_end = vectors_for(row->inner.lj_end);
    packed->masked_end = vectors_for(row->masked);
    packed->lj_end = lj_end;
    packed->end = end;
    for (int v = 0; v < end; v++) {
        const SimdFloat4 atoms = gather_atoms(xq, shifts, entries + v * SIMD_WIDTH, &packed->places[v]);
        packed->atoms[v] = (JAtoms){simd_xyz(atoms), atoms.w, simd_vec3(vec3(0, 0, 0))};
    }
    // Spare lanes go out of range, but not so far that r^-8 is subnormal, which takes some processors 150 cycles.
    JAtoms *last = &packed->atoms[end - 1];
    const SimdFloat out_of_range = simd_float(xq[row->cluster * CLUSTER].x + 1000);
    last->x.x = simd_select(simd_first(row->inner.end - (end - 1) * SIMD_WIDTH), last->x.x, out_of_range);
    last[1].x = last->x;

    for (int v = 0; v < lj_end; v++)
        packed->lj[v] = simd_gather2_by(args->lj, (const int *)&packed->places[v], FLOAT2_STRIDE);
    int *masks = (int *)packed->masks;
    if (row->masked > 0)
        packed->masks[packed->masked_end - 1] = simd_int(FULL_MASK);
    for (int n = 0; n < row->masked; n++)
        masks[n] = args->list.masks[row->first_mask + n];
}

// Slots come in runs, so only the entries that begin a block are looked at one by one.
static void touch_j_atoms(const PackedRow *packed, Tally tally)
{
    const int *places = (const int *)packed->places;
    int firsts[LONGEST_CPU_ROW], count = 0;
    for (int v = 0, end = packed->end; v < end; v++) {
        const SimdInt before = v ? simd_load_int(places + v * SIMD_WIDTH - 1) : simd_int(INT_MAX);
        const unsigned lanes = simd_bits(simd_less_int(simd_int(2 * TALLY_BLOCK - 1), packed->places[v] ^ before));
        simd_compress(firsts + count, packed->places[v] >> 1, lanes);
        count += bit_count(lanes);
    }
    for (int n = 0; n < count; n++)
        tally_touch(tally, firsts[n]);
}

static void scatter_j_forces(const PackedRow *packed, Float4 *force)
{
    for (int v = 0, end = packed->end; v < end; v++)
        simd_scatter_add4_by(force, (const int *)&packed->places[v], FLOAT4_STRIDE,
                             simd_with_w(packed->atoms[v].force, simd_float(0)));
}
