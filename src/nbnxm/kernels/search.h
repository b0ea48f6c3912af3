// Builds the outer list. A team takes one i-cluster, collects its j-atoms in local memory, and writes them out as one
// row, or as several if they are many.
#pragma once

#include "backends/kernel.h"
#include "nbnxm/kernels/tables.h"

enum { LONGEST_ROW = 1024, MOST_MASKS = 128 };

// What the list needs. It is written only as far as it has room, and the host then tries again with more.
typedef struct {
    int rows, lines, masks;
} ListSize;

typedef struct {
    GridArrays grid;
    ListArrays list;
    GLOBAL ListSize *size;
    GLOBAL int *exclusions;
    Atoms atoms;
    ListSize room;
    int nonlocal;
    int shift_count;
    int row_limit; // at most LONGEST_ROW
    float radius;
} SearchArgs;

typedef struct {
    // The ids between which each i-atom's exclusions lie, itself included.
    int lowest[CLUSTER], span[CLUSTER];
    Entry plain[LONGEST_ROW]; // those with LJ from the front, the others from the back
    Entry masked[MOST_MASKS];
    unsigned short masks[MOST_MASKS];
} SearchScratch;

typedef struct {
    int cluster;
    Probe probe;
    Vec3 lower, upper;
    int masked, with_lj, charge_only; // in local memory
} Search;

DEVICE void write_row(Lane lane, const SearchArgs *args, Search *search)
{
    const LOCAL SearchScratch *scratch = (LOCAL SearchScratch *)lane.scratch;
    const int masked = search->masked, lj_end = masked + search->with_lj, end = lj_end + search->charge_only;
    const int lines = (end + ROW_LINE - 1) / ROW_LINE;
    int index = 0, first_line = 0, first_mask = 0;
    if (lane.index == 0) {
        index = atomic_add_int(&args->size->rows, 1);
        first_line = atomic_add_int(&args->size->lines, lines);
        first_mask = atomic_add_int(&args->size->masks, masked);
    }
    index = team_shuffle_int(lane, index, 0);
    first_line = team_shuffle_int(lane, first_line, 0);
    first_mask = team_shuffle_int(lane, first_mask, 0);
    team_sync(lane);
    if (index < args->room.rows && first_line + lines <= args->room.lines && first_mask + masked <= args->room.masks) {
        const Row row = {search->cluster, first_line, first_mask, masked, {lj_end, end}, {0, 0}};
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
    TeamMask suspects = 0;
    UNROLL
    for (int i = 0; i < CLUSTER; i++)
        suspects |= (TeamMask)((unsigned)id - (unsigned)scratch->lowest[i] < (unsigned)scratch->span[i]) << i;
    int mask = FULL_MASK;
    for (; suspects; suspects &= suspects - 1) {
        const int i = lowest_bit(suspects), difference = id - args->atoms.id[cluster * CLUSTER + i];
        const PairKind kind = args->grid.kinds[args->atoms.kind[cluster * CLUSTER + i]];
        for (int n = kind.first_exclusion; n < kind.exclusion_end; n++)
            if (args->exclusions[n] == difference)
                mask &= ~(1 << i);
    }
    if (slot / CLUSTER == cluster) { // each pair once, and no atom with itself
        const int earlier = (1 << slot % CLUSTER) - 1;
        mask &= earlier | earlier << CLUSTER;
    }
    return mask;
}

// Takes those of the slots from `first` to `end` - 1 that are near enough.
DEVICE void search_slots(Lane lane, const SearchArgs *args, Search *search, int first, int end, int shift)
{
    LOCAL SearchScratch *scratch = (LOCAL SearchScratch *)lane.scratch;
    const Vec3 offset = xyz(args->atoms.shifts[shift]);
    for (; first < end; first += TEAM) {
        const int slot = int_min(first + lane.index, end - 1), id = args->atoms.id[slot];
        const bool has_lj = args->grid.kinds[args->atoms.kind[slot]].has_lj;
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

// The distance between two intervals.
DEVICE float gap(float lower, float upper, float other_lower, float other_upper)
{
    return fmaxf(0, fmaxf(other_lower - upper, lower - other_upper));
}

// Within a zone, a pair of columns belongs to one of the two like the squares of a chessboard, mirrored about the
// column itself. That gives every cluster half of its neighbours, also at the edges of the cell.
DEVICE bool owns_column(int own_x, int own_y, int x, int y)
{
    const bool later = x != own_x ? x > own_x : y > own_y;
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
        int first = 0, end = 0;
        if (n < count_x * count_y && dz_squared > 0 && (args->nonlocal || own || owns_column(own_x, own_y, x, y))) {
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

DEVICE void search_pairs(Lane lane, const SearchArgs *args, NoFlavour flavour)
{
    (void)flavour;
    LOCAL SearchScratch *scratch = (LOCAL SearchScratch *)lane.scratch;
    const Atoms *atoms = &args->atoms;
    const int first_slot = lane.team * CLUSTER;
    Search search;
    search.cluster = lane.team;
    search.masked = search.with_lj = search.charge_only = 0;
    probe_load(&search.probe, atoms->xq, search.cluster);
    search.lower = search.upper = search.probe.origin;
    UNROLL
    for (int i = 1; i < CLUSTER; i++)
        if (atoms->id[first_slot + i] >= 0) {
            search.lower = vec_min(search.lower, xyz(atoms->xq[first_slot + i]));
            search.upper = vec_max(search.upper, xyz(atoms->xq[first_slot + i]));
        }
    for (int i = lane.index; i < CLUSTER; i += TEAM) {
        const int id = atoms->id[first_slot + i];
        const PairKind kind = args->grid.kinds[atoms->kind[first_slot + i]];
        scratch->lowest[i] = id + kind.lowest;
        scratch->span[i] = id >= 0 ? kind.highest - kind.lowest + 1 : 0;
    }
    team_sync(lane);

    // The local list pairs zone 0 with itself. The nonlocal one has all other pairs of zones with no common bit.
    const int own_zone = zone_of(atoms->zone_end, first_slot);
    for (int z = args->nonlocal ? own_zone + 1 : 0; z < (args->nonlocal ? ZONES : 1); z++) {
        const GridZone zone = args->grid.zones[z];
        if (z & own_zone || zone.columns_x == 0)
            continue;
        for (int first = 0; first < args->shift_count; first += TEAM) {
            const int shift = first + lane.index;
            const bool near = shift < args->shift_count && image_is_near(args, &search, &zone, shift);
            for (TeamMask todo = team_ballot(lane, near); todo; todo &= todo - 1)
                search_image(lane, args, &search, z, first + lowest_bit(todo));
        }
    }
    if (search.masked + search.with_lj + search.charge_only > 0)
        write_row(lane, args, &search);
}
TUNED_KERNEL(search_pairs, SearchArgs, NoFlavour, SCRATCH(SearchScratch), .resident_teams = 20)
