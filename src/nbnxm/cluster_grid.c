#include "nbnxm/cluster_grid.h"

#include <omp.h>
#include <string.h>

#include "core/memory.h"

static const BoundingBox no_bounds = {{FAR_AWAY, FAR_AWAY, FAR_AWAY}, {-FAR_AWAY, -FAR_AWAY, -FAR_AWAY}};

// fminf and fmaxf are calls, for the sake of NaNs, which no atom has here.
static BoundingBox joined(BoundingBox a, BoundingBox b)
{
#define PICK(side, axis, than) (a.side.axis than b.side.axis ? a.side.axis : b.side.axis)
    return (BoundingBox){{PICK(lower, x, <), PICK(lower, y, <), PICK(lower, z, <)},
                         {PICK(upper, x, >), PICK(upper, y, >), PICK(upper, z, >)}};
#undef PICK
}
#pragma omp declare reduction(join:BoundingBox : omp_out = joined(omp_out, omp_in)) initializer(omp_priv = omp_orig)

static BoundingBox bounds_of_atoms(const GridAtom *atoms, int count)
{
    BoundingBox bounds = no_bounds;
    for (int n = 0; n < count; n++) {
        const Vec3 x = vec3(atoms[n].x[0], atoms[n].x[1], atoms[n].x[2]);
        bounds = joined(bounds, (BoundingBox){x, x});
    }
    return bounds;
}

// ---- Columns ----

// Where there is vacuum around the atoms, their own bounds tell the density better than the cell does.
static void lay_out_zones(ClusterGrid *grid, const UnsortedAtoms *unsorted, double density, double cutoff, int threads)
{
    grid->column_count = 0;
    for (int z = 0, first = 0; z < ZONES; first = unsorted->zone_end[z++]) {
        const int end = unsorted->zone_end[z];
        BoundingBox bounds = no_bounds;
#pragma omp parallel for num_threads(threads) reduction(join : bounds) if (end > first)
        for (int n = first; n < end; n++)
            bounds = joined(bounds, (BoundingBox){unsorted->records[n].x, unsorted->records[n].x});
        ColumnZone *zone = &grid->zones[z];
        *zone = (ColumnZone){bounds, .first_column = grid->column_count};
        if (end == first)
            continue;
        const Vec3 size = vec_max(vec_sub(bounds.upper, bounds.lower), vec3(0.01F, 0.01F, 0.01F));
        const double volume = (size.x + cutoff) * (size.y + cutoff) * (size.z + cutoff);
        const double side = cbrt(SUPER_ATOMS / fmax(density, (end - first) / volume));
        zone->columns_x = int_max(1, (int)(size.x / side));
        zone->columns_y = int_max(1, (int)(size.y / side));
        zone->per_length = (Float2){(float)zone->columns_x / size.x, (float)zone->columns_y / size.y};
        grid->column_count += zone->columns_x * zone->columns_y;
    }
}

// Turns each thread's count of atoms in each column into the place of its first there.
static void number_columns(ClusterGrid *grid, int *counts, int threads)
{
    int atoms = 0, super_clusters = 0;
    for (int column = 0; column < grid->column_count; column++) {
        grid->first_atom[column] = atoms;
        grid->first_super_cluster[column] = super_clusters;
        for (int *count = counts + column; count < counts + threads * grid->column_count; count += grid->column_count) {
            atoms += *count;
            *count = atoms - *count;
        }
        super_clusters += (atoms - grid->first_atom[column] + SUPER_ATOMS - 1) / SUPER_ATOMS;
    }
    grid->first_atom[grid->column_count] = atoms;
    grid->first_super_cluster[grid->column_count] = super_clusters;
    for (int z = 0; z < ZONES; z++)
        grid->zone_end[z] = z + 1 < ZONES ? grid->first_super_cluster[grid->zones[z + 1].first_column] : super_clusters;
}

// A counting sort. The two loops give a thread the same atoms.
static void fill_columns(ClusterGrid *grid, const UnsortedAtoms *unsorted, int threads)
{
    const int records = unsorted->zone_end[ZONES - 1];
    int *counts = NEW(int, (size_t)threads * grid->column_count);
#pragma omp parallel num_threads(threads)
    {
        int *own = counts + omp_get_thread_num() * grid->column_count;
#pragma omp for schedule(static)
        for (int n = 0; n < records; n++) {
            const ColumnZone *zone = &grid->zones[zone_of(unsorted->zone_end, n)];
            const Vec3 x = unsorted->records[n].x;
            grid->column[n] =
                zone->first_column + zone_column_x(zone, x.x) * zone->columns_y + zone_column_y(zone, x.y);
            own[grid->column[n]]++;
        }
#pragma omp single
        number_columns(grid, counts, threads);
#pragma omp for schedule(static)
        for (int n = 0; n < records; n++) {
            const Vec3 x = unsorted->records[n].x;
            grid->atoms[own[grid->column[n]]++] = (GridAtom){{x.x, x.y, x.z}, n};
        }
    }
    free(counts);
}

// ---- Clusters ----

typedef struct {
    GridAtom *atoms;
    int *bins;
} SortSpace;

// With as many bins as atoms, a counting sort leaves little for the insertion sort after it.
static void sort_along(GridAtom *atoms, int count, int axis, SortSpace space)
{
    float lowest = FAR_AWAY, highest = -FAR_AWAY;
    for (int n = 0; n < count; n++) {
        lowest = atoms[n].x[axis] < lowest ? atoms[n].x[axis] : lowest;
        highest = atoms[n].x[axis] > highest ? atoms[n].x[axis] : highest;
    }
    const float per_length = (float)(count - 1) / (highest - lowest + 0.001F);
    memset(space.bins, 0, (count + 1) * sizeof *space.bins);
    for (int n = 0; n < count; n++)
        space.bins[1 + (int)((atoms[n].x[axis] - lowest) * per_length)]++;
    for (int bin = 1; bin < count; bin++)
        space.bins[bin] += space.bins[bin - 1];
    for (int n = 0; n < count; n++)
        space.atoms[space.bins[(int)((atoms[n].x[axis] - lowest) * per_length)]++] = atoms[n];
    for (int n = 0; n < count; n++) {
        int place = n;
        for (; place > 0 && atoms[place - 1].x[axis] > space.atoms[n].x[axis]; place--)
            atoms[place] = atoms[place - 1];
        atoms[place] = space.atoms[n];
    }
}

// The atoms are sorted along z. If they are fewer than SUPER_ATOMS, they fill the first clusters.
static void make_super_cluster(ClusterGrid *grid, int index, GridAtom *atoms, int count, SortSpace space)
{
    for (int axis = 1, size = SUPER_ATOMS / 2; axis >= 0; axis--, size /= 2)
        for (int first = 0; first < count; first += size)
            sort_along(atoms + first, int_min(size, count - first), axis, space);
    ClusterBoxes *boxes = &grid->boxes[index];
    grid->bounds[index] = no_bounds;
    for (int c = 0; c < SUPER_CLUSTERS; c++) {
        const int first = int_min(c * CLUSTER, count);
        const BoundingBox box = bounds_of_atoms(atoms + first, int_min(CLUSTER, count - first));
        grid->bounds[index] = joined(grid->bounds[index], box);
        boxes->lower[0][c] = box.lower.x, boxes->lower[1][c] = box.lower.y, boxes->lower[2][c] = box.lower.z;
        boxes->upper[0][c] = box.upper.x, boxes->upper[1][c] = box.upper.y, boxes->upper[2][c] = box.upper.z;
    }
}

static void cut_columns(ClusterGrid *grid, int threads)
{
    int tallest = 0;
    for (int column = 0; column < grid->column_count; column++)
        tallest = int_max(tallest, grid->first_atom[column + 1] - grid->first_atom[column]);
#pragma omp parallel num_threads(threads)
    {
        const SortSpace space = {NEW(GridAtom, tallest), NEW(int, tallest + 1)};
#pragma omp for schedule(dynamic)
        for (int column = 0; column < grid->column_count; column++) {
            GridAtom *atoms = grid->atoms + grid->first_atom[column];
            const int count = grid->first_atom[column + 1] - grid->first_atom[column];
            sort_along(atoms, count, 2, space);
            for (int first = 0; first < count; first += SUPER_ATOMS)
                make_super_cluster(grid, grid->first_super_cluster[column] + first / SUPER_ATOMS, atoms + first,
                                   int_min(SUPER_ATOMS, count - first), space);
        }
        free(space.atoms);
        free(space.bins);
    }
}

void cluster_grid_sort(ClusterGrid *grid, const UnsortedAtoms *unsorted, double density, double cutoff, int threads)
{
    lay_out_zones(grid, unsorted, density, cutoff, threads);
    RESIZE(grid->first_atom, grid->column_count + 1);
    RESIZE(grid->first_super_cluster, grid->column_count + 1);
    RESIZE(grid->atoms, unsorted->zone_end[ZONES - 1]);
    RESIZE(grid->column, unsorted->zone_end[ZONES - 1]);
    fill_columns(grid, unsorted, threads);
    RESIZE(grid->bounds, grid->zone_end[ZONES - 1]);
    RESIZE(grid->boxes, grid->zone_end[ZONES - 1]);
    cut_columns(grid, threads);
}

void cluster_grid_free(ClusterGrid *grid)
{
    free(grid->first_atom);
    free(grid->first_super_cluster);
    free(grid->atoms);
    free(grid->bounds);
    free(grid->boxes);
    free(grid->column);
}

BoundingBox cluster_grid_bounds(const ClusterGrid *grid)
{
    BoundingBox bounds = no_bounds;
    for (int z = 0; z < ZONES; z++)
        bounds = joined(bounds, grid->zones[z].bounds);
    return bounds;
}
