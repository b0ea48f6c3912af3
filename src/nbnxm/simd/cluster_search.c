// Finds the j-clusters near an i-super-cluster from bounding boxes alone: a vector's lanes take the eight i-clusters.
// The GPU's first pruning then drops the cluster pairs that have no two atoms in range.
#include "backends/cpu/simd.h"

#include "core/memory.h"
#include "nbnxm/cluster_search.h"

#define GROW(array, room, count) ((count) > (room) ? (void)RESIZE(array, (room) = 2 * (count)) : (void)0)

// An i-super-cluster, less a periodic shift, and the j-clusters that have been found for it.
typedef struct {
    ClusterEntry entry;
    BoundingBox bounds;
    float lower[3][2 * SUPER_CLUSTERS], upper[3][2 * SUPER_CLUSTERS]; // with room for the widest vector
    bool meets_itself;
    int end; // of the list, in clusters
} Image;

static float gap(float lower, float upper, float other_lower, float other_upper)
{
    return fmaxf(0, fmaxf(other_lower - upper, lower - other_upper));
}

static float distance_squared(BoundingBox a, BoundingBox b)
{
    const Vec3 apart =
        vec3(gap(a.lower.x, a.upper.x, b.lower.x, b.upper.x), gap(a.lower.y, a.upper.y, b.lower.y, b.upper.y),
             gap(a.lower.z, a.upper.z, b.lower.z, b.upper.z));
    return vec_dot(apart, apart);
}

// A bit for each i-cluster whose box is within the radius of cluster c of `boxes`.
DEVICE unsigned near_i_clusters(const Image *image, const ClusterBoxes *boxes, int c, float radius_squared)
{
    unsigned bits = 0;
    SIMD_UNROLL
    for (int first = 0; first < SUPER_CLUSTERS; first += SIMD_WIDTH) {
        SimdFloat sum = simd_float(0);
        SIMD_UNROLL
        for (int d = 0; d < 3; d++) {
            const SimdFloat apart = simd_max(simd_max(simd_load(image->lower[d] + first) - boxes->upper[d][c],
                                                      boxes->lower[d][c] - simd_load(image->upper[d] + first)),
                                             simd_float(0));
            sum += apart * apart;
        }
        bits |= simd_bits(simd_less(sum, simd_float(radius_squared))) << first;
    }
    return bits & 0xFF;
}

static void search_super_cluster(const ClusterSearch *search, Image *image, int other, ThreadList *list)
{
    GROW(list->groups, list->group_room, (image->end + SUPER_CLUSTERS) / GROUP_CLUSTERS + 1);
    const bool own = image->meets_itself && other == image->entry.super_cluster;
    for (int c = 0; c < SUPER_CLUSTERS; c++) {
        unsigned mask = near_i_clusters(image, &search->grid->boxes[other], c, search->radius * search->radius);
        mask &= own ? (2U << c) - 1 : 0xFF;
        if (!mask)
            continue;
        const int cluster = other * SUPER_CLUSTERS + c, m = image->end % GROUP_CLUSTERS;
        JGroup *group = &list->groups[image->end / GROUP_CLUSTERS];
        if (m == 0)
            *group = (JGroup){0};
        group->cluster[m] = cluster;
        group->interacts[0] = group->interacts[1] |= mask << m * SUPER_CLUSTERS;
        list->position[cluster] = image->end++;
    }
}

// A column's super-clusters rise along z, so bisection finds the first that is in range.
static void search_column(const ClusterSearch *search, Image *image, int column, float reach_z, ThreadList *list)
{
    const BoundingBox *bounds = search->grid->bounds;
    const int end = search->grid->first_super_cluster[column + 1];
    int other =
        int_max(search->grid->first_super_cluster[column], image->meets_itself ? image->entry.super_cluster : 0);
    for (int above = end; other < above;) {
        const int middle = (other + above) / 2;
        if (bounds[middle].upper.z < image->bounds.lower.z - reach_z)
            other = middle + 1;
        else
            above = middle;
    }
    for (; other < end && bounds[other].lower.z < image->bounds.upper.z + reach_z; other++)
        if (distance_squared(image->bounds, bounds[other]) < search->radius * search->radius)
            search_super_cluster(search, image, other, list);
}

static void search_zone(const ClusterSearch *search, Image *image, const ColumnZone *zone, ThreadList *list)
{
    const Vec3 lower = image->bounds.lower, upper = image->bounds.upper;
    const float reach = search->radius + 1e-4F; // for the rounding of the columns' edges
    const float width_x = 1 / zone->per_length.x, width_y = 1 / zone->per_length.y;
    for (int x = zone_column_x(zone, lower.x - reach); x <= zone_column_x(zone, upper.x + reach); x++)
        for (int y = zone_column_y(zone, lower.y - reach); y <= zone_column_y(zone, upper.y + reach); y++) {
            const float edge_x = zone->bounds.lower.x + (float)x * width_x;
            const float edge_y = zone->bounds.lower.y + (float)y * width_y;
            const float dx = gap(lower.x, upper.x, edge_x, edge_x + width_x);
            const float dy = gap(lower.y, upper.y, edge_y, edge_y + width_y);
            const float dz_squared = reach * reach - dx * dx - dy * dy;
            if (dz_squared > 0)
                search_column(search, image, zone->first_column + x * zone->columns_y + y, sqrtf(dz_squared), list);
        }
}

// ---- Exclusions ----

static void find_excluded_pairs(const ClusterSearch *search, int super_cluster, ThreadList *list)
{
    const Atoms *atoms = search->atoms;
    list->excluded_count = 0;
    for (int i = 0; i < SUPER_ATOMS; i++) {
        const int slot = search->slot[super_cluster * SUPER_ATOMS + i];
        if (slot < 0)
            continue;
        const PairAtom *atom = &search->topology[atoms->topology_index[slot]];
        GROW(list->excluded, list->excluded_room, list->excluded_count + atom->exclusion_end - atom->first_exclusion);
        for (int n = atom->first_exclusion; n < atom->exclusion_end; n++) {
            const int other = atoms_find(atoms, atoms->id[slot] + search->exclusions[n]);
            if (other >= 0)
                list->excluded[list->excluded_count++] = (ExcludedPair){i, search->place[other]};
        }
    }
}

static void mask_excluded_pairs(const Image *image, ThreadList *list)
{
    for (const ExcludedPair *pair = list->excluded; pair < list->excluded + list->excluded_count; pair++) {
        const int cluster = pair->place / CLUSTER, j = pair->place % CLUSTER, position = list->position[cluster];
        if (position < image->entry.first_group * GROUP_CLUSTERS || position >= image->end)
            continue;
        JGroup *group = &list->groups[position / GROUP_CLUSTERS];
        const int m = position % GROUP_CLUSTERS;
        const unsigned bit = 1U << (m * SUPER_CLUSTERS + pair->i / CLUSTER);
        if (group->cluster[m] != cluster || !(group->interacts[0] & bit))
            continue;
        int *mask = &group->exclusions[j / HALF_CLUSTER];
        if (*mask == 0) {
            GROW(list->masks, list->mask_room, list->mask_count + 1);
            list->masks[list->mask_count] = (ExclusionMask){0};
            *mask = ++list->mask_count;
        }
        list->masks[*mask - 1].excluded[j % HALF_CLUSTER][pair->i % CLUSTER] |= bit;
    }
}

// ---- An i-super-cluster ----

static void shift_boxes(Image *image, const ClusterBoxes *boxes, Vec3 shift)
{
    const float offset[3] = {shift.x, shift.y, shift.z};
    for (int d = 0; d < 3; d++)
        for (int c = 0; c < 2 * SUPER_CLUSTERS; c++) {
            image->lower[d][c] = boxes->lower[d][c % SUPER_CLUSTERS] - offset[d];
            image->upper[d][c] = boxes->upper[d][c % SUPER_CLUSTERS] - offset[d];
        }
}

// The local list pairs zone 0 with itself. Opposite shifts would find the same pairs there, so it takes those from the
// zero shift on, and under that one the later clusters. The nonlocal list has all other zones with no common bit.
static void search_entries(const ClusterSearch *search, int super_cluster, ThreadList *list)
{
    const ClusterGrid *grid = search->grid;
    const int own_zone = zone_of(grid->zone_end, super_cluster), zero_shift = search->shift_count / 2;
    const BoundingBox bounds = grid->bounds[super_cluster];
    find_excluded_pairs(search, super_cluster, list);
    for (int s = search->nonlocal ? 0 : zero_shift; s < search->shift_count; s++) {
        const Vec3 shift = xyz(search->atoms->shifts[s]);
        Image image;
        image.entry = (ClusterEntry){super_cluster, s, list->group_count, 0};
        image.bounds = (BoundingBox){vec_sub(bounds.lower, shift), vec_sub(bounds.upper, shift)};
        image.meets_itself = !search->nonlocal && s == zero_shift;
        image.end = list->group_count * GROUP_CLUSTERS;
        for (int z = search->nonlocal ? own_zone + 1 : 0; z < (search->nonlocal ? ZONES : 1); z++) {
            const ColumnZone *zone = &grid->zones[z];
            if (z & own_zone || !(distance_squared(image.bounds, zone->bounds) < search->radius * search->radius))
                continue;
            shift_boxes(&image, &grid->boxes[super_cluster], shift);
            search_zone(search, &image, zone, list);
        }
        image.entry.group_end = list->group_count = (image.end + GROUP_CLUSTERS - 1) / GROUP_CLUSTERS;
        if (image.entry.group_end == image.entry.first_group)
            continue;
        mask_excluded_pairs(&image, list);
        GROW(list->entries, list->entry_room, list->entry_count + 1);
        list->entries[list->entry_count++] = image.entry;
    }
}

ClusterSearcher *const SIMD_NAME(cluster_searcher) = search_entries;
