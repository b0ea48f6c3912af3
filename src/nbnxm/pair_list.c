#include "nbnxm/pair_list.h"

#include "backends/cpu/simd_sets.h"
#include "core/memory.h"
#include "nbnxm/kernels/search.h"

struct PairList {
    Device *device;
    Stream *stream;
    Kernel *search_pairs;
    SearchArgs args;
    ListSize size;
};

PairList *pair_list_create(Device *device, Stream *stream, Locality locality)
{
    PairList *list = NEW(PairList, 1);
    *list = (PairList){
        .device = device,
        .stream = stream,
        .search_pairs = device_kernel(device, BEST_CODE(device, search_pairs), &(NoFlavour){0}, "Pair search"),
        .args = {.nonlocal = locality == NONLOCAL_LIST},
    };
    DEVICE_RESERVE(device, list->args.size, 1);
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

void pair_list_build(PairList *list, const Grid *grid, const PairTables *tables, const Atoms *atoms, double radius)
{
    SearchArgs *args = &list->args;
    // Zones 4 to 7 have no later zone without a common bit.
    const int clusters = atoms->zone_end[args->nonlocal ? 3 : 0] / CLUSTER;
    args->grid = grid_arrays(grid);
    args->exclusions = tables->exclusions;
    args->atoms = *atoms;
    args->clusters = clusters;
    args->radius = (float)radius;
    args->shift_count = grid_shift_count(grid);
    for (;;) {
        args->row_limit = row_limit(list, clusters);
        stream_fill(list->stream, args->size, 0, sizeof list->size);
        stream_launch_teams(list->stream, list->search_pairs, clusters, args);
        stream_read(list->stream, &list->size, args->size, 0, sizeof list->size);
        if (simd_suits(list->device)) // which counts only the rows beyond one for each cluster
            list->size.rows += clusters;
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

void pair_list_release(PairList *list)
{
    ListArrays *arrays = &list->args.list;
    device_release(list->device, arrays->rows);
    device_release(list->device, arrays->outer);
    device_release(list->device, arrays->inner);
    device_release(list->device, arrays->masks);
    *arrays = (ListArrays){0};
    list->args.room = (ListSize){0};
}
