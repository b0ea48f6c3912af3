// Sorts a rank's atoms into clusters on the host's threads. Each zone's atoms stand in columns along z. A column is cut
// into super-clusters, which are about cubes, and each of those is halved along z, y and x into eight clusters.
#pragma once

#include "core/box.h"
#include "nbnxm/kernels/cluster_list.h"

typedef struct {
    Vec3 lower, upper;
} BoundingBox;

// Those of a super-cluster's clusters, by axis. An empty cluster's is inside out, and so far from everything.
typedef struct {
    float lower[3][SUPER_CLUSTERS], upper[3][SUPER_CLUSTERS];
} ClusterBoxes;

typedef struct {
    BoundingBox bounds;
    Float2 per_length; // columns per nm
    int columns_x, columns_y, first_column;
} ColumnZone;

typedef struct {
    float x[3];
    int record;
} GridAtom;

// Zeros are an empty one. The arrays are kept from sort to sort.
typedef struct {
    ColumnZone zones[ZONES];
    int zone_end[ZONES]; // in super-clusters
    int column_count;
    // By column, and one more: its first atom in `atoms`, and its first super-cluster.
    int *first_atom, *first_super_cluster;
    GridAtom *atoms;     // in cluster order, without fillers
    BoundingBox *bounds; // by super-cluster
    ClusterBoxes *boxes;
    int *column; // by record
} ClusterGrid;

// `unsorted` is in the host's memory. `density` is the system's mean.
void cluster_grid_sort(ClusterGrid *grid, const UnsortedAtoms *unsorted, double density, double cutoff, int threads);
void cluster_grid_free(ClusterGrid *grid);

// Of all zones.
BoundingBox cluster_grid_bounds(const ClusterGrid *grid);

static inline int zone_column_x(const ColumnZone *zone, float x)
{
    return index_within((x - zone->bounds.lower.x) * zone->per_length.x, zone->columns_x);
}

static inline int zone_column_y(const ColumnZone *zone, float y)
{
    return index_within((y - zone->bounds.lower.y) * zone->per_length.y, zone->columns_y);
}
