// The data that the grid, the search and the pair kernel share.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/atoms.h"

// How a pair's LJ parameters follow from the two atoms' Float2.
typedef enum {
    LJ_GEOMETRIC,         // sqrt(6 c6) and sqrt(12 c12), which multiply
    LJ_LORENTZ_BERTHELOT, // sigma/2, which adds, and sqrt(24 epsilon), which multiplies
    LJ_TABLE,             // the type, and the type times the number of types: their sum indexes (6 c6, 12 c12)
} LjRule;

typedef struct {
    Float2 lj;
    float charge;
    int has_lj;
    int first_exclusion, exclusion_end; // in the table of id differences
    int lowest, highest;                // of those differences and 0
} PairAtom;

// Each zone has a grid of its own. Its atoms stand in columns along z, and a column is cut into clusters. Columns are
// divided into thin bins, which sort the atoms and let the search find a range of z at once.
typedef struct {
    Vec3 lower, upper; // of the atoms
    Vec3 per_length;   // columns, columns and bins per nm
    int columns_x, columns_y, bins;
    int first_column, first_bin;
} GridZone;

typedef struct {
    GLOBAL GridZone *zones;
    GLOBAL int *column_start; // its first cluster
    GLOBAL int *bin_start;    // the atoms below it in its column; each column has one more, for its total
    GLOBAL Float2 *lj;        // by slot
    GLOBAL int *lj_atoms;     // by cluster: how many of its atoms have LJ; they come first
    GLOBAL PairAtom *topology;
} GridArrays;

// Where a column's bins are in bin_start.
DEVICE int grid_first_bin(const GridZone *zone, int column)
{
    return zone->first_bin + (column - zone->first_column) * (zone->bins + 1);
}

DEVICE int grid_column_x(const GridZone *zone, float x)
{
    return index_within((x - zone->lower.x) * zone->per_length.x, zone->columns_x);
}

DEVICE int grid_column_y(const GridZone *zone, float y)
{
    return index_within((y - zone->lower.y) * zone->per_length.y, zone->columns_y);
}

DEVICE int grid_bin(const GridZone *zone, float z)
{
    return index_within((z - zone->lower.z) * zone->per_length.z, zone->bins);
}

#define FAR_AWAY 1e5F // nm

// A list entry is a j-atom: its slot, and above that the index of the periodic shift to add to it. The last shift
// leads far away, for lanes that have no entry.
enum { NO_SHIFT = SHIFTS - 1 };

typedef unsigned Entry;

DEVICE Entry entry_make(int slot, int shift)
{
    return (Entry)slot | (Entry)shift << SLOT_BITS;
}

DEVICE int entry_slot(Entry entry)
{
    return (int)(entry & ((1U << SLOT_BITS) - 1));
}

DEVICE int entry_shift(Entry entry)
{
    return (int)(entry >> SLOT_BITS);
}

// An entry's mask has two bits for atom i of the cluster. Without bit i the pair is excluded, and gets only the
// correction for the mesh or the reaction field. Without bit CLUSTER + i it is left to the other atom of the cluster.
enum { FULL_MASK = (1 << 2 * CLUSTER) - 1 };

// Entries are ordered [with a mask | with LJ | charge only], so that most run through the cheapest loop.
typedef struct {
    int lj_end, end;
} RowEnds;

// One team's work: an i-cluster and its j-atoms. The inner row is a subset of the outer one and has the same place in
// its own array, so it cannot overflow. Entries with a mask are never pruned.
typedef struct __attribute__((aligned(16))) {
    int cluster;
    int first_line; // rows start on lines of ROW_LINE entries
    int first_mask, masked;
    RowEnds outer, inner;
} PairRow;

enum { ROW_LINE = 32 };

typedef struct {
    GLOBAL PairRow *rows;
    GLOBAL Entry *outer, *inner;
    GLOBAL unsigned short *masks;
} ListArrays;

// An i-cluster, prepared for distance tests. With positions taken from its first atom, |j - i|^2 is
// |j|^2 + (|i|^2 - 2 i.j), and the bracket costs three multiply-adds.
typedef struct {
    Vec3 origin;
    Float4 atom[CLUSTER]; // -2 i and |i|^2
} Probe;

DEVICE void probe_load(Probe *probe, const GLOBAL Float4 *xq, int cluster)
{
    probe->origin = xyz(xq[cluster * CLUSTER]);
    UNROLL
    for (int i = 0; i < CLUSTER; i++) {
        const Vec3 x = vec_sub(xyz(xq[cluster * CLUSTER + i]), probe->origin);
        probe->atom[i] = with_w(vec_scale(-2, x), vec_dot(x, x));
    }
}

// Whether a position is within a distance of any atom of the cluster.
DEVICE bool probe_reaches(const Probe *probe, Vec3 position, float distance_squared)
{
    const Vec3 x = vec_sub(position, probe->origin);
    const float limit = distance_squared - x.x * x.x - x.y * x.y - x.z * x.z;
    bool near = limit > 0;
    UNROLL
    for (int i = 1; i < CLUSTER; i++) {
        const Float4 atom = probe->atom[i];
        near |= atom.w + atom.x * x.x + atom.y * x.y + atom.z * x.z < limit;
    }
    return near;
}
