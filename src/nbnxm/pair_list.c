#include "nbnxm/pair_list.h"

#include "core/memory.h"
#include "nbnxm/kernels/search.h"

struct PairList {
    Device *device;
    Stream *stream;
    Kernel *search_pairs;
    SearchArgs args;
    Float4 *shifts; // pinned
    ListSize size;
};

PairList *pair_list_create(Device *device, Stream *stream, const PairTables *tables, Locality locality, double radius)
{
    PairList *list = NEW(PairList, 1);
    *list = (PairList){
        .device = device,
        .stream = stream,
        .search_pairs = device_kernel(device, &search_pairs_code, &(NoFlavour){0}, "Pair search"),
        .args = {.exclusions = tables->exclusions, .nonlocal = locality == NONLOCAL_LIST, .radius = (float)radius},
    };
    DEVICE_RESERVE(device, list->args.size, 1);
    DEVICE_RESERVE(device, list->args.list.shifts, SHIFTS);
    PINNED_RESERVE(device, list->shifts, SHIFTS);
    return list;
}

void pair_list_destroy(PairList *list)
{
    free(list);
}

ListArrays pair_list_arrays(const PairList *list)
{
    return list->args.list;
}

int pair_list_rows(const PairList *list)
{
    return list->size.rows;
}

// Lists the lattice vectors, along the axes that are not split, that can bring an atom within range of another.
static void find_shifts(PairList *list, const GridZone *zones, int split_axes, const Box *box)
{
    Vec3 lower = vec3(FAR_AWAY, FAR_AWAY, FAR_AWAY), upper = vec_scale(-1, lower);
    for (int z = 0; z < ZONES; z++)
        if (zones[z].columns_x > 0) {
            lower = vec_min(lower, zones[z].lower);
            upper = vec_max(upper, zones[z].upper);
        }
    const double size[3] = {upper.x - lower.x, upper.y - lower.y, upper.z - lower.z}, radius = list->args.radius;
    int most[3] = {0};
    for (int d = 2; d >= 0; d--) {
        double span = size[d] + radius;
        for (int above = d + 1; above < 3; above++)
            span += most[above] * fabs(box->vector[above][d]);
        most[d] = split_axes >> d & 1 ? 0 : (int)(span / box->vector[d][d]);
    }
    int count = 0;
    for (int c = -most[2]; c <= most[2]; c++)
        for (int b = -most[1]; b <= most[1]; b++)
            for (int a = -most[0]; a <= most[0]; a++) {
                double shift[3], apart_squared = 0;
                box_from_fractions(box, (double[]){a, b, c}, shift);
                for (int d = 0; d < 3; d++)
                    apart_squared += pow(fmax(0, fabs(shift[d]) - size[d]), 2);
                if (apart_squared >= radius * radius)
                    continue;
                if (count == NO_SHIFT)
                    error_abort("the cell is so skewed that the pair search needs more than %d periodic images",
                                NO_SHIFT);
                list->shifts[count++] = (Float4){(float)shift[0], (float)shift[1], (float)shift[2], 0};
            }
    for (int n = count; n < SHIFTS; n++)
        list->shifts[n] = (Float4){-FAR_AWAY, -FAR_AWAY, -FAR_AWAY, 0};
    list->args.shift_count = count;
    stream_upload(list->stream, list->args.list.shifts, 0, list->shifts, SHIFTS * sizeof *list->shifts);
}

// A small system has too few clusters to keep a GPU busy, so its rows are cut. Below 256 entries the work at the two
// ends of a row outweighs the gain.
static int row_limit(const PairList *list, int clusters)
{
    const int wanted_rows = 32 * device_info(list->device)->processors;
    const double entries = (double)list->size.lines * ROW_LINE;
    if (clusters >= wanted_rows || entries == 0)
        return LONGEST_ROW;
    return (int)fmin(LONGEST_ROW, fmax(256, entries / wanted_rows));
}

static void make_room(int *room, int needed)
{
    if (needed > *room)
        *room = needed + needed / 32 + 16;
}

void pair_list_build(PairList *list, const Grid *grid, const Atoms *atoms, const Box *box)
{
    SearchArgs *args = &list->args;
    // Zones 4 to 7 have no later zone without a common bit.
    const int clusters = atoms->zone_end[args->nonlocal ? 3 : 0] / CLUSTER;
    args->grid = grid_arrays(grid);
    args->atoms = *atoms;
    find_shifts(list, grid_zones(grid), atoms->split_axes, box);
    for (;;) {
        args->row_limit = row_limit(list, clusters);
        stream_fill(list->stream, args->size, 0, sizeof list->size);
        stream_launch_teams(list->stream, list->search_pairs, clusters, args);
        stream_read(list->stream, &list->size, args->size, 0, sizeof list->size);
        if (list->size.rows <= args->room.rows && list->size.lines <= args->room.lines &&
            list->size.masks <= args->room.masks)
            return;
        make_room(&args->room.rows, list->size.rows);
        make_room(&args->room.lines, list->size.lines);
        make_room(&args->room.masks, list->size.masks);
        DEVICE_RESERVE(list->device, args->list.rows, args->room.rows);
        DEVICE_RESERVE(list->device, args->list.outer, (size_t)args->room.lines * ROW_LINE);
        DEVICE_RESERVE(list->device, args->list.inner, (size_t)args->room.lines * ROW_LINE);
        DEVICE_RESERVE(list->device, args->list.masks, args->room.masks);
    }
}
