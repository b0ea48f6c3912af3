// The search for cluster pairs, as one of the host's threads makes it. It is compiled for each instruction set.
#pragma once

#include "nbnxm/cluster_grid.h"

// All of it is in the host's memory.
typedef struct {
    const ClusterGrid *grid;
    const Atoms *atoms;
    const int *slot, *place; // by place, and by slot; -1 for fillers
    const PairAtom *topology;
    const int *exclusions;
    int shift_count;
    bool nonlocal;
    float radius;
} ClusterSearch;

// An i-atom of the super-cluster that is being searched, and the place of an atom that it excludes.
typedef struct {
    int i, place;
} ExcludedPair;

// What one thread has found. Zeros are an empty one, and the arrays only grow. Its masks are numbered from 1.
typedef struct {
    ClusterEntry *entries;
    JGroup *groups;
    ExclusionMask *masks;
    ExcludedPair *excluded;
    int *position; // by j-cluster: where it was last listed, counted in clusters
    int entry_count, group_count, mask_count, excluded_count;
    int entry_room, group_room, mask_room, excluded_room, position_room;
} ThreadList;

// Appends the entries of an i-super-cluster.
typedef void ClusterSearcher(const ClusterSearch *search, int super_cluster, ThreadList *list);
