// The search's walk from an i-cluster over the zones, their periodic images and their columns, to the stretches of
// slots that may be in range. The file that includes this one says what to do with those.
#pragma once

#include "backends/kernel.h"
#include "nbnxm/kernels/tables.h"

// What a search counts: the lengths of the list's arrays (see backends/retry.h), and on a CPU the rows beyond one for
// each cluster.
enum { LIST_ROWS, LIST_LINES, LIST_MASKS, LIST_ARRAYS, LIST_EXTRA_ROWS = LIST_ARRAYS, LIST_COUNTERS };

typedef struct {
    GridArrays grid;
    ListArrays list;
    GLOBAL int *size;
    GLOBAL int *exclusions;
    Atoms atoms;
    int room[LIST_ARRAYS];
    int nonlocal, clusters;
    int shift_count;
    int row_limit; // at most LONGEST_ROW
    float radius;
} SearchArgs;

typedef struct {
    int cluster;
    Probe probe;
    Vec3 lower, upper;
    int masked, with_lj, charge_only; // in local memory
} Search;

DEVICE bool row_has_room(const SearchArgs *args, int index, int line_end, int mask_end)
{
    return index < args->room[LIST_ROWS] && line_end <= args->room[LIST_LINES] && mask_end <= args->room[LIST_MASKS];
}

// Takes those of the slots from `first` to `end` - 1 that are near enough.
DEVICE void search_slots(Lane lane, const SearchArgs *args, Search *search, int first, int end, int shift);

DEVICE void search_begin(Search *search, const Atoms *atoms, int cluster)
{
    const int first_slot = cluster * CLUSTER;
    search->cluster = cluster;
    search->masked = search->with_lj = search->charge_only = 0;
    probe_load(&search->probe, atoms->xq, search->cluster);
    search->lower = search->upper = search->probe.origin;
    UNROLL
    for (int i = 1; i < CLUSTER; i++)
        if (atoms->id[first_slot + i] >= 0) {
            search->lower = vec_min(search->lower, xyz(atoms->xq[first_slot + i]));
            search->upper = vec_max(search->upper, xyz(atoms->xq[first_slot + i]));
        }
}

// The distance between two intervals.
DEVICE float gap(float lower, float upper, float other_lower, float other_upper)
{
    return fmaxf(0, fmaxf(other_lower - upper, lower - other_upper));
}

// Within a zone, a pair of columns belongs to one of the two like the squares of a chessboard, mirrored about the
// column itself. That gives every cluster half of its neighbours, also at the edges of the cell.
//
// On a CPU it belongs to the one that is behind along x, or else y, so that a thread's slab of columns adds forces on
// one side only. `apart` is from column to image, and changes its sign exactly if the two swap.
DEVICE bool owns_column(int own_x, int own_y, int x, int y, Float2 apart)
{
    const bool later = x != own_x ? x > own_x : y > own_y;
    if (TEAM == 1)
        return apart.x != 0 ? apart.x > 0 : apart.y != 0 ? apart.y > 0 : later;
    return ((own_x + own_y + x + y) & 1) == later;
}

// Searches one periodic image of a zone. Each lane finds the stretch of one column that is in range, and then the
// team goes through the stretches together.
DEVICE void search_image(Lane lane, const SearchArgs *args, Search *search, int zone_index, int shift)
{
    const GridZone zone = args->grid.zones[zone_index];
    const Vec3 offset = xyz(args->atoms.shifts[shift]);
    const Vec3 lower = vec_sub(search->lower, offset), upper = vec_sub(search->upper, offset);
    const float reach = args->radius + 1e-4F; // for the rounding of the columns' edges
    const int first_x = grid_column_x(&zone, lower.x - reach),
              count_x = grid_column_x(&zone, upper.x + reach) + 1 - first_x;
    const int first_y = grid_column_y(&zone, lower.y - reach),
              count_y = grid_column_y(&zone, upper.y + reach) + 1 - first_y;
    const int own_x = grid_column_x(&zone, search->probe.origin.x),
              own_y = grid_column_y(&zone, search->probe.origin.y);
    const float width_x = 1 / zone.per_length.x, width_y = 1 / zone.per_length.y;

    for (int n = lane.index; n - lane.index < count_x * count_y; n += TEAM) {
        const int x = first_x + n / count_y, y = first_y + n % count_y;
        const float edge_x = zone.lower.x + (float)x * width_x, edge_y = zone.lower.y + (float)y * width_y;
        const float dx = gap(lower.x, upper.x, edge_x, edge_x + width_x),
                    dy = gap(lower.y, upper.y, edge_y, edge_y + width_y);
        const float dz_squared = reach * reach - dx * dx - dy * dy;
        const bool own = !args->nonlocal && x == own_x && y == own_y;
        const Float2 apart = {(float)(x - own_x) * width_x + offset.x, (float)(y - own_y) * width_y + offset.y};
        int first = 0, end = 0;
        if (n < count_x * count_y && dz_squared > 0 &&
            (args->nonlocal || own || owns_column(own_x, own_y, x, y, apart))) {
            const int column = zone.first_column + x * zone.columns_y + y, start = args->grid.column_start[column];
            const GLOBAL int *bin_start = args->grid.bin_start + grid_first_bin(&zone, column);
            const float dz = sqrtf(dz_squared);
            first = start + bin_start[grid_bin(&zone, lower.z - dz)] / CLUSTER;
            end = start + (bin_start[grid_bin(&zone, upper.z + dz) + 1] + CLUSTER - 1) / CLUSTER;
            if (own)
                first = int_max(first, search->cluster);
        }
        for (TeamMask todo = team_ballot(lane, first < end); todo; todo &= todo - 1) {
            const int from = team_shuffle_int(lane, first, lowest_bit(todo));
            const int to = team_shuffle_int(lane, end, lowest_bit(todo));
            search_slots(lane, args, search, from * CLUSTER, to * CLUSTER, shift);
        }
    }
}

DEVICE bool image_is_near(const SearchArgs *args, const Search *search, const GridZone *zone, int shift)
{
    const Vec3 offset = xyz(args->atoms.shifts[shift]);
    const Vec3 lower = vec_add(zone->lower, offset), upper = vec_add(zone->upper, offset);
    const Vec3 apart = vec3(gap(search->lower.x, search->upper.x, lower.x, upper.x),
                            gap(search->lower.y, search->upper.y, lower.y, upper.y),
                            gap(search->lower.z, search->upper.z, lower.z, upper.z));
    return vec_dot(apart, apart) < args->radius * args->radius;
}

DEVICE void search_zones(Lane lane, const SearchArgs *args, Search *search)
{
    // The local list pairs zone 0 with itself. The nonlocal one has all other pairs of zones with no common bit.
    const int own_zone = zone_of(args->atoms.zone_end, search->cluster * CLUSTER);
    for (int z = args->nonlocal ? own_zone + 1 : 0; z < (args->nonlocal ? ZONES : 1); z++) {
        const GridZone zone = args->grid.zones[z];
        if (z & own_zone || zone.columns_x == 0)
            continue;
        for (int first = 0; first < args->shift_count; first += TEAM) {
            const int shift = first + lane.index;
            const bool near = shift < args->shift_count && image_is_near(args, search, &zone, shift);
            for (TeamMask todo = team_ballot(lane, near); todo; todo &= todo - 1)
                search_image(lane, args, search, z, first + lowest_bit(todo));
        }
    }
}
