#include "plan/divide.h"

#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "plan/costs.h"
#include "plan/layout.h"
#include "plan/memory.h"

enum {
    SAMPLES = 8,       // ranks whose links stand for all
    GRIDS_TRIED = 4,   // for a number of domains: those with the smallest halos
    COUNTS_TRIED = 12, // numbers of working ranks that have a compact grid
};

typedef struct {
    Outline trial;
    const DivisionRequest *request;
    double reach, wanted_reach;
    bool compact; // no other grid will do
    Division best;
    double least; // its cost
} Chooser;

static bool has_mesh(const Chooser *chooser)
{
    return settings_have_mesh(&chooser->trial.system->settings);
}

// ---- The mesh ranks ----

// The grid of up to `ranks` boxes of domains whose largest is smallest, and then nearest to a cube.
static void choose_mesh_grid(const Box *box, const int domains[3], int ranks, int best[3])
{
    double least = INFINITY;
    for (int x = int_min(ranks, domains[0]); x >= 1; x--)
        for (int y = int_min(ranks / x, domains[1]); y >= 1; y--) {
            const int grid[3] = {x, y, int_min(ranks / (x * y), domains[2])};
            double held = 1, surface = 0, cube = 0;
            for (int d = 0; d < 3; d++) {
                const double side = ceil((double)domains[d] / grid[d]);
                held *= side;
                surface += grid[d] > 1 ? domains[d] / (side * box_height(box, d)) : 0;
                cube += domains[d] / box_height(box, d);
            }
            const double cost = held + 0.5 * surface / cube; // the second term is below 1
            if (cost < least - 1e-9) {
                least = cost;
                memcpy(best, grid, sizeof grid);
            }
        }
}

static void try_division(Chooser *chooser, const int *nodes)
{
    const Outline *trial = &chooser->trial;
    const StepTraffic traffic = traffic_count(trial, nodes, SAMPLES);
    // One that a rank cannot hold is the last resort, and is refused later.
    const double cost = costs_of_step(trial, &traffic) * (memory_fits_indices(trial, &(Error){0}) ? 1 : 1e6);
    if (cost < 0.999 * chooser->least) {
        chooser->least = cost;
        chooser->best = trial->division;
    }
}

// All mesh ranks transform if the grid has lines enough, and otherwise as many as is fastest.
static void try_transforms(Chooser *chooser, const int *nodes, int ranks)
{
    const int *size = chooser->trial.system->settings.mesh;
    const FftShape shape = ranks > 1 ? chooser->request->fft : FFT_SLABS;
    const int shortest = shape == FFT_PENCILS ? 2 : 1;
    const int longest = shape == FFT_SLABS ? 1 : int_max(int_min(int_min(size[1], size[2] / 2 + 1), ranks), shortest);
    bool tried = false;
    for (int all = 1; all >= 0 && !tried; all--)
        for (int row = shortest; row <= longest; row += all ? 1 : (row + 1) / 2) {
            const int rows = int_min(ranks / row, size[0]);
            if (all && rows * row != ranks)
                continue;
            memcpy(chooser->trial.division.fft_ranks, (int[]){rows, row}, sizeof(int[2]));
            try_division(chooser, nodes);
            tried = true;
        }
}

// ---- The domains ----

static void try_grid(Chooser *chooser, const int grid[3], int mesh_ranks)
{
    Outline *trial = &chooser->trial;
    const int domains = layout_count(grid), sharing = mesh_ranks > 0 ? mesh_ranks : domains;
    trial->division = (Division){.domains = {grid[0], grid[1], grid[2]},
                                 .domain_ranks = domains,
                                 .mesh_ranks = mesh_ranks,
                                 .idle_ranks = trial->machine->ranks - domains - mesh_ranks,
                                 .order = chooser->request->order};
    if (has_mesh(chooser))
        choose_mesh_grid(trial->box, grid, sharing, trial->division.mesh_grid);
    int *nodes = traffic_nodes(trial);
    if (has_mesh(chooser))
        try_transforms(chooser, nodes, sharing);
    else
        try_division(chooser, nodes);
    free(nodes);
}

// With no traffic, and with the mesh's points shared out evenly.
static double least_possible_cost(const Chooser *chooser, int domains, int mesh_ranks)
{
    const int *size = chooser->trial.system->settings.mesh, sharing = mesh_ranks > 0 ? mesh_ranks : domains;
    Outline ideal = chooser->trial;
    ideal.division = (Division){{domains, 1, 1},
                                domains,
                                mesh_ranks,
                                .mesh_grid = {int_min(sharing, domains), 1, 1},
                                .fft_ranks = {size[0], size[1]}};
    return costs_of_step(&ideal, &(StepTraffic){0});
}

// Tries the few grids with the smallest halos. Of equal ones the first is taken, which is the one most split along x:
// that leaves the pair search's columns whole, and suits slabs. Returns whether there is any.
static bool try_domains(Chooser *chooser, int domains, int mesh_ranks)
{
    const Box *box = chooser->trial.box;
    if (!layout_exists(box, domains, chooser->reach, chooser->compact))
        return false;
    if (least_possible_cost(chooser, domains, mesh_ranks) > chooser->least)
        return true;
    const double reach =
        layout_exists(box, domains, chooser->wanted_reach, chooser->compact) ? chooser->wanted_reach : chooser->reach;
    double last = 0;
    for (int n = 0; n < GRIDS_TRIED; n++) {
        int best[3] = {0};
        double smallest = INFINITY;
        for (int grid[3] = {0}; layout_next_grid(domains, grid);) {
            const double volume = layout_relative_volume(box, grid, reach);
            if (volume > 1.001 * last && volume < 0.999 * smallest && reach <= layout_largest_reach(box, grid) &&
                (!chooser->compact || layout_is_compact(box, grid))) {
                smallest = volume;
                memcpy(best, grid, sizeof grid);
            }
        }
        if (!isfinite(smallest))
            break;
        try_grid(chooser, best, mesh_ranks);
        last = smallest;
    }
    return true;
}

// ---- The numbers of ranks ----

// The PME ranks that the flags fix, or -1.
static int fixed_mesh_ranks(const Chooser *chooser)
{
    return has_mesh(chooser) && chooser->trial.machine->ranks > 1 ? chooser->request->mesh_ranks : 0;
}

// A number of PME ranks that divides the working ranks divides the domains too, and so does some grid of them.
static bool try_working_ranks(Chooser *chooser, int working)
{
    const int fixed = fixed_mesh_ranks(chooser);
    if (fixed >= 0)
        return working > fixed && try_domains(chooser, working - fixed, fixed);
    bool any = false;
    for (int apart = chooser->request->mesh_apart; apart <= working / 2; apart++)
        if (apart == 0 || working % apart == 0)
            any |= try_domains(chooser, working - apart, apart);
    return any;
}

static void try_counts(Chooser *chooser, int ranks)
{
    const int fixed = fixed_mesh_ranks(chooser);
    const bool good = layout_exists(chooser->trial.box, ranks - int_max(fixed, 0), chooser->reach, true);
    const int most_idle = good ? 0 : ranks / (fixed < 0 ? 8 : 16);
    chooser->compact = true;
    for (int idle = 0, tried = 0; idle <= most_idle && tried < COUNTS_TRIED; idle++)
        tried += try_working_ranks(chooser, ranks - idle);
    chooser->compact = false;
    if (!isfinite(chooser->least))
        try_working_ranks(chooser, ranks);
}

// ---- Refusals ----

// Names the rank counts nearest to the request's for which the box has a grid of domains.
static void name_rank_counts(const Chooser *chooser, int domains, int apart, char *text, size_t size)
{
    const Box *box = chooser->trial.box;
    int below = domains;
    while (!layout_exists(box, below, chooser->reach, false)) // one domain always fits
        below--;
    snprintf(text, size, "%d", below + apart);
    for (int above = domains + 1, named = 0; named < 3 && above < 4 * domains + 64; above++)
        if (layout_exists(box, above, chooser->reach, false)) {
            snprintf(text + strlen(text), size - strlen(text), ", %d", above + apart);
            named++;
        }
}

static bool explain_refusal(const Chooser *chooser, int apart, const char *reason, Error *error)
{
    const int *grid = chooser->request->domains, domains = chooser->trial.machine->ranks - apart;
    char counts[64];
    name_rank_counts(chooser, domains, apart, counts, sizeof counts);
    if (grid[0] == 0)
        return error_set(
            error, STATUS_BAD_INPUT,
            "the box is too small for %d domains: along a split axis, all domains but one must together be "
            "%.2f nm thick%s; use -replicate, or one of these numbers of ranks with -npme %d: %s",
            domains, chooser->reach, reason, apart, counts);
    return error_set(
        error, STATUS_BAD_INPUT,
        "the box is too small for -dd %d %d %d: along a split axis, all domains but one must together be "
        "%.2f nm thick%s, and they are %.2f nm; without -dd, one of these numbers of ranks works with -npme %d: %s",
        grid[0], grid[1], grid[2], chooser->reach, reason, layout_largest_reach(chooser->trial.box, grid), apart,
        counts);
}

bool divide_ranks(Outline *outline, const DivisionRequest *request, double reach, double wanted_reach,
                  const char *reason, Error *error)
{
    Chooser chooser = {*outline, request, reach, wanted_reach, .least = INFINITY};
    const int ranks = outline->machine->ranks, *grid = request->domains;
    const double asked_domains = (double)grid[0] * grid[1] * grid[2];
    // Those that -npme names are idle if there is no mesh.
    int apart = request->mesh_ranks;
    if (apart < 0)
        apart = !has_mesh(&chooser) ? 0
                : grid[0] > 0       ? (int)fmax(ranks - asked_domains, 0)
                                    : request->mesh_apart && ranks > 1;
    if (apart >= ranks)
        return error_set(error, STATUS_BAD_INPUT, "-npme %d leaves no rank for the domains: the run has %d rank%s",
                         apart, ranks, ranks == 1 ? "" : "s");
    if (grid[0] > 0 && asked_domains != ranks - apart)
        return error_set(
            error, STATUS_BAD_INPUT,
            "-dd %d %d %d asks for %.0f domains, but the run has %d rank(s) for domains and %d set aside for PME",
            grid[0], grid[1], grid[2], asked_domains, ranks - apart, apart);

    if (grid[0] == 0)
        try_counts(&chooser, has_mesh(&chooser) ? ranks : ranks - apart);
    else if (reach <= layout_largest_reach(outline->box, grid))
        try_grid(&chooser, grid, has_mesh(&chooser) ? apart : 0);
    outline->division = chooser.best;
    return isfinite(chooser.least) || explain_refusal(&chooser, apart, reason, error);
}
