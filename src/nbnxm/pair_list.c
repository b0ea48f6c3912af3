#include "nbnxm/pair_list.h"

#include <stdio.h>
#include <string.h>

#include "backends/forms.h"
#include "backends/retry.h"
#include "core/memory.h"
#include "nbnxm/form.h"
#include "nbnxm/kernels/pair_forces.h"
#include "nbnxm/kernels/search.h"
#include "plan/costs.h"

// The pair kernel, for each PairOutput, and the pruning that goes before it unless it does its own.
typedef struct {
    Kernel *pairs[PAIR_OUTPUTS], *prune;
} StepKernels;

struct PairList {
    Device *device;
    Stream *stream;
    const PairForm *form;
    PairShape shape;
    Kernel *search_pairs;
    StepKernels kernels[2]; // the same code, timed apart: the second is for the first step, which prunes every row
    SearchArgs search;
    PairArgs args;
    int size[LIST_COUNTERS];
    int prune_interval, age; // in steps
    int searches, phase;     // the phase is added to the age, to give the share that is pruned
    bool held;
    PairRow *sorting; // pinned; with -reprod
};

static const PairForm pair_form = {&search_pairs_code, &pair_forces_code, &prune_rows_code, .prunes_at_once = false};

PairList *pair_list_create(Device *device, Stream *stream, Locality locality)
{
    PairList *list = NEW(PairList, 1);
    *list = (PairList){.device = device, .stream = stream, .form = FORM_FOR(device, pair_form)};
    list->search_pairs = device_kernel(device, list->form->search, &(NoFlavour){0}, "Pair search");
    list->search.nonlocal = locality == NONLOCAL_LIST;
    DEVICE_RESERVE(device, list->search.size, LIST_COUNTERS);
    DEVICE_RESERVE(device, list->args.turns, 2);
    return list;
}

void pair_list_destroy(PairList *list)
{
    free(list);
}

const PairArgs *pair_list_args(const PairList *list)
{
    return &list->args;
}

// NULL code leaves no kernel.
static void replace_kernel(const PairList *list, Kernel **kernel, const KernelCode *code, const void *flavour,
                           const char *work)
{
    char label[32];
    snprintf(label, sizeof label, "%s %s", list->search.nonlocal ? "Nonlocal" : "Local", work);
    device_release(list->device, *kernel);
    *kernel = code ? device_kernel(list->device, code, flavour, label) : NULL;
}

void pair_list_configure(PairList *list, const FittedPotential *potential, const PairTables *tables, PruneForm prune)
{
    static const char *const work[2][PAIR_OUTPUTS] = {
        {"pair forces", "pair virial", "pair energies"},
        {"forces, first prune", "virial, first prune", "energies, first prune"}};
    const bool separate = prune == PRUNE_SEPARATE;
    KernelCode forces = *list->form->forces;
    // Beside other processes, blocks of four teams gained 4% with eight small runs on an H200.
    forces.block_teams <<= list->shape.block_teams + (device_info(list->device)->mps ? 2 : 0);
    for (int first = 0; first < 2; first++) {
        StepKernels *kernels = &list->kernels[first];
        for (int n = 0; n < PAIR_OUTPUTS; n++) {
            PairFlavour flavour = potential->flavour;
            flavour.energies = n != PAIR_FORCES;
            flavour.only_virial = n == PAIR_VIRIAL;
            replace_kernel(list, &kernels->pairs[n], !flavour.only_virial || potential->has_barostat ? &forces : NULL,
                           &flavour, work[first && !separate][n]);
        }
        replace_kernel(list, &kernels->prune, separate ? list->form->prune : NULL, NULL,
                       first ? "first prune" : "rolling prune");
    }
    list->search.exclusions = tables->exclusions;
    list->args.tables = tables->potential;
    list->args.potential = potential->constants;
}

void pair_list_set_plan(PairList *list, ListPlan plan)
{
    list->prune_interval = plan.prune_interval;
    list->search.radius = (float)plan.outer_radius;
    list->args.inner_radius_squared = (float)(plan.inner_radius * plan.inner_radius);
}

bool pair_list_set_shape(PairList *list, PairShape shape)
{
    const bool other_kernels = shape.block_teams != list->shape.block_teams;
    list->shape = shape;
    return other_kernels;
}

// A small system has too few clusters to keep a GPU busy, so its rows are cut. Below eight rounds of a team the work at
// the two ends of a row outweighs the gain.
static int row_limit(const PairList *list, int clusters)
{
    const DeviceInfo *info = device_info(list->device);
    const int wanted_rows = 32 * device_processors_to_fill(list->device), round = info->team > 1 ? info->team : 32;
    // A list that must repeat after a checkpoint cannot go by the one before, so it takes the system for a liquid.
    const double entries = device_is_reproducible(list->device) ? clusters * costs_row_entries(100, list->search.radius)
                                                                : (double)list->size[LIST_LINES] * ROW_LINE;
    const double usual = clusters >= wanted_rows || entries == 0 ? LONGEST_ROW : fmax(8 * round, entries / wanted_rows);
    return (int)fmin(LONGEST_ROW, ldexp(fmin(usual, LONGEST_ROW), list->shape.row_length));
}

// A row's number decides in which steps it is pruned, and the search has given the numbers out by chance. Those of one
// cluster are in order already, since one team wrote them.
static void sort_rows_by_cluster(PairList *list)
{
    const int count = list->size[LIST_ROWS], clusters = list->search.clusters;
    if (count == 0)
        return;
    PairRow *rows = PINNED_RESERVE(list->device, list->sorting, 2 * count), *sorted = rows + count;
    stream_read(list->stream, rows, list->search.list.rows, 0, count * sizeof *rows);
    int *next = NEW(int, clusters + 1);
    for (int n = 0; n < count; n++)
        next[rows[n].cluster + 1]++;
    for (int cluster = 1; cluster < clusters; cluster++)
        next[cluster] += next[cluster - 1];
    for (int n = 0; n < count; n++)
        sorted[next[rows[n].cluster]++] = rows[n];
    stream_upload(list->stream, list->search.list.rows, 0, sorted, count * sizeof *sorted);
    free(next);
}

void pair_list_search(PairList *list, const Grid *grid, const Atoms *atoms)
{
    SearchArgs *search = &list->search;
    search->grid = grid_arrays(grid, &search->shift_count);
    search->atoms = *atoms;
    // Zones 4 to 7 have no later zone without a common bit.
    search->clusters = atoms->zone_end[search->nonlocal ? 3 : 0] / CLUSTER;
    Retry retry = {list->stream, search->size, list->size, sizeof list->size, search->room, LIST_ARRAYS, .spare = 32};
    while (retry_is_due(&retry)) {
        DEVICE_RESERVE(list->device, search->list.rows, search->room[LIST_ROWS]);
        DEVICE_RESERVE(list->device, search->list.outer, (size_t)search->room[LIST_LINES] * ROW_LINE);
        DEVICE_RESERVE(list->device, search->list.inner, (size_t)search->room[LIST_LINES] * ROW_LINE);
        DEVICE_RESERVE(list->device, search->list.masks, search->room[LIST_MASKS]);
        search->row_limit = row_limit(list, search->clusters);
        stream_launch_teams(list->stream, list->search_pairs, search->clusters, search);
    }
    if (device_is_reproducible(list->device)) {
        sort_rows_by_cluster(list);
        list->searches = list->size[LIST_ROWS]; // it varies too, and needs no past
    }
    list->args.list = search->list;
    list->args.row_count = list->size[LIST_ROWS];
    list->args.lj = search->grid.lj;
    list->args.lj_atoms = search->grid.lj_atoms;
    list->args.atoms = *atoms;
    list->age = 0;
    list->held = false;
}

// Where the pruning rolls, one share of the rows is always at its oldest, and it is another with each search.
void pair_list_set_lifetime(PairList *list, int steps)
{
    const int shares = list->prune_interval, turn = list->form->prunes_at_once ? 0 : list->searches++ % shares;
    list->phase = (shares - steps % shares + turn) % shares;
}

void pair_list_hold(PairList *list)
{
    list->held = true;
}

// A fresh list is pruned whole.
static RowSpan rows_to_prune(const PairList *list, int age)
{
    const int shares = list->prune_interval, rows = list->args.row_count;
    const int share = (age + list->phase) % shares;
    if (age == 0 || list->form->prunes_at_once)
        return (RowSpan){0, age == 0 || share == 0 ? rows : 0, 1, int_min(age, shares)};
    const PruneTurn turn = prune_turn(rows, share, shares);
    return (RowSpan){turn.first, turn.count, 1.0 / shares, int_min(age, shares)};
}

RowSpan pair_list_oldest_rows(const PairList *list)
{
    return list->prune_interval > 1 ? rows_to_prune(list, list->age + 1) : (RowSpan){0, 0, 1, 1};
}

void pair_list_forces(PairList *list, Stream *stream, PairOutput output)
{
    PairArgs *args = &list->args;
    const StepKernels *kernels = &list->kernels[list->age == 0];
    args->shares = list->prune_interval;
    args->rolls = list->age > 0 && !list->held && !kernels->prune && !list->form->prunes_at_once;
    args->parity = args->rolls ? list->age % 2 : 0;
    const RowSpan pruned = args->rolls || list->held ? (RowSpan){0} : rows_to_prune(list, list->age);
    args->first_pruned = pruned.first;
    args->pruned_rows = pruned.count;
    args->share = list->age++ == 0 ? list->phase : 0;
    if (kernels->prune) {
        stream_launch_teams(stream, kernels->prune, args->pruned_rows, args);
        args->pruned_rows = 0;
    }
    stream_launch_teams(stream, kernels->pairs[output], args->row_count, args);
}

void pair_list_release(PairList *list)
{
    ListArrays *arrays = &list->search.list;
    device_release(list->device, arrays->rows);
    device_release(list->device, arrays->outer);
    device_release(list->device, arrays->inner);
    device_release(list->device, arrays->masks);
    *arrays = (ListArrays){0};
    memset(list->search.room, 0, sizeof list->search.room);
}
