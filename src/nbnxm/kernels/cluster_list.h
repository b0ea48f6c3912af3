// The cluster-pair list of Pall and Hess, Comput. Phys. Commun. 184, 2641 (2013), and what its kernels share.
//
// The pair kernel has its own copy of the atoms, in *cluster order*: eight to a cluster, and eight clusters to a
// *super-cluster*. A *place* is an index in that order, as a slot is in the state's. Fillers lie FAR_AWAY.
#pragma once

#include "nbnxm/kernels/pair_potential.h"

enum { SUPER_CLUSTERS = 8, SUPER_ATOMS = SUPER_CLUSTERS * CLUSTER, GROUP_CLUSTERS = 4, HALF_CLUSTER = CLUSTER / 2 };

// An i-super-cluster, and a run of the j-clusters that are near it once the periodic shift is added to them.
typedef struct __attribute__((aligned(16))) {
    int super_cluster, shift;
    int first_group, group_end;
} ClusterEntry;

// Four j-clusters. Every mask of the list has bit 8 m + c for j-cluster m and i-cluster c. Each half of the j-clusters
// has masks of its own, so that pruning can drop one without the other.
typedef struct __attribute__((aligned(16))) {
    int cluster[GROUP_CLUSTERS];
    unsigned interacts[2];
    int exclusions[2]; // an ExclusionMask; number 0 excludes nothing
} JGroup;

// For j-atom j of the half and i-atom i, the cluster pairs in which those two are excluded.
typedef struct {
    unsigned excluded[HALF_CLUSTER][CLUSTER];
} ExclusionMask;

// The search leaves masks from bounding boxes in the groups. The first pruning moves the pairs within the outer radius
// to `outer`, and from then on the groups have those within the inner radius.
typedef struct {
    GLOBAL ClusterEntry *entries;
    GLOBAL JGroup *groups;
    GLOBAL ExclusionMask *exclusions;
    GLOBAL unsigned *outer; // by group and half
} ClusterListArrays;

typedef struct {
    ClusterListArrays list;
    GLOBAL Float4 *xq, *shifts;
    GLOBAL Float2 *lj;
    GLOBAL float *force; // three for each place
    GLOBAL double *sums;
    PotentialTables tables;
    int zero_shift;
    int first_entry, entry_stride; // of those that the prune kernel takes
    float outer_radius_squared, inner_radius_squared;
    PairPotential potential;
} ClusterArgs;

// A lane has one place in the 8 x 8 of a cluster pair. So a team of 64 takes an entry, and a team of 32 takes one half
// of its j-clusters. A narrower team goes through that half in rounds.
#define ENTRY_TEAMS_OF(team) ((team) > CLUSTER * HALF_CLUSTER ? 1 : 2)
#define I_LANES int_min(TEAM, CLUSTER)
#define J_LANES (TEAM / I_LANES)
#define I_ROUNDS (CLUSTER / I_LANES)
#define J_ROUNDS (CLUSTER / ENTRY_TEAMS_OF(TEAM) / J_LANES)

DEVICE int i_atom_of(Lane lane, int round)
{
    return lane.index % I_LANES + round;
}

DEVICE int j_atom_of(Lane lane, int half_index, int round)
{
    return half_index * HALF_CLUSTER + round * J_LANES + lane.index / I_LANES;
}

// A team's mask, of a group's two. A team that takes both halves prunes them together, so they never differ.
DEVICE void store_mask(Lane lane, GLOBAL unsigned *masks, int half_index, unsigned mask)
{
    if (lane.index < 2 / ENTRY_TEAMS_OF(TEAM))
        masks[half_index + lane.index] = mask;
}

DEVICE unsigned team_any_bits(Lane lane, unsigned bits)
{
    UNROLL
    for (int distance = TEAM / 2; distance > 0; distance /= 2)
        bits |= (unsigned)team_shuffle_int(lane, (int)bits, lane.index ^ distance);
    return bits;
}

// I-atom n of an entry, less the shift. A filler goes the other way, or it would meet those among the j-atoms.
DEVICE Float4 i_atom_at(const GLOBAL Float4 *xq, const GLOBAL Float4 *shifts, ClusterEntry entry, int n)
{
    Float4 atom = xq[entry.super_cluster * SUPER_ATOMS + n];
    atom.x = atom.x == FAR_AWAY ? -FAR_AWAY : atom.x;
    return with_w(vec_sub(xyz(atom), xyz(shifts[entry.shift])), atom.w);
}

// A cluster meets itself. This has the bit of that i-cluster if the pair of atoms is left to the other order.
DEVICE unsigned mirrored_pair(ClusterEntry entry, int zero_shift, int j_cluster, int i, int j)
{
    const unsigned c = (unsigned)(j_cluster - entry.super_cluster * SUPER_CLUSTERS);
    return entry.shift == zero_shift && c < SUPER_CLUSTERS && j <= i ? 1U << c : 0;
}
