#include "md/plan.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "dd/domain.h"
#include "dd/layout.h"
#include "md/costs.h"
#include "nbnxm/nonbonded.h"
#include "nbnxm/verlet_buffer.h"

typedef struct {
    const System *system;
    const RunOptions *options;
    RunPlan *plan;
    Costs costs;
    VerletBuffer *buffer; // NULL if the input fixes the radius
    Box box;              // the smallest that the run is planned for
    double margin;        // from a list radius to a reach
} Planner;

__attribute__((format(printf, 2, 3))) static void add_note(RunPlan *plan, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(plan->notes[plan->note_count++], sizeof plan->notes[0], format, values);
    va_end(values);
}

// The radius of a list that is made anew every `interval` steps, and has that share of the tolerance.
static double radius_for(const Planner *planner, int interval, double share)
{
    const Settings *settings = &planner->system->settings;
    if (!planner->buffer)
        return fmax(settings->list_radius, settings->cutoff);
    return verlet_buffer_radius(planner->buffer, interval - 1, share * settings->buffer_tolerance);
}

// Whether the cell and some grid of domains allow the radius. Sets the grid.
static bool radius_fits(const Planner *planner, double radius)
{
    const Box *box = &planner->box;
    RunPlan *plan = planner->plan;
    if (radius > box_largest_radius(box))
        return false;
    if (planner->options->domains[0] == 0)
        return layout_choose(box, plan->domain_ranks, radius + planner->margin, plan->domains);
    memcpy(plan->domains, planner->options->domains, sizeof plan->domains);
    return radius + planner->margin <= layout_largest_reach(box, plan->domains);
}

// A barostat may shrink the box. Plans for 5% along each axis, or for as much as the shortest list allows.
static void leave_room_to_shrink(Planner *planner)
{
    const Box whole = planner->box;
    for (int percent = 95; percent <= 100; percent++) {
        for (int n = 0; n < 9; n++)
            planner->box.vector[n / 3][n % 3] = percent / 100.0 * whole.vector[n / 3][n % 3];
        if (radius_fits(planner, radius_for(planner, 1, 1 - INNER_LIST_SHARE)))
            return;
    }
}

// Sets the pruning for the plan's search interval, and returns the cost of the pair work, per cluster and step.
static double choose_pruning(const Planner *planner)
{
    RunPlan *plan = planner->plan;
    const double outer = costs_row_entries(planner->system, plan->outer_radius);
    double least = INFINITY;
    for (int interval = plan->search_interval; interval >= 1; interval = int_min(interval - 1, 32)) {
        const double radius = fmin(radius_for(planner, interval, INNER_LIST_SHARE), plan->outer_radius);
        const double cost =
            planner->costs.pair * costs_row_entries(planner->system, radius) + planner->costs.prune * outer / interval;
        if (cost < least) {
            least = cost;
            plan->prune_interval = interval;
            plan->inner_radius = radius;
        }
    }
    return least;
}

// As far as the flags tell. The transports are tested only once there is a plan.
static bool mpi_copies_halo(const Planner *planner)
{
    const RankPlace *first = planner->plan->places, *last = first + planner->plan->domain_ranks - 1;
    return planner->options->transport == TRANSPORT_STAGED &&
           (!planner->options->share_memory || strcmp(first->host, last->host) != 0);
}

// Sets the plan for a search interval, and returns its cost, which is infinite if the lists do not fit.
static double try_interval(const Planner *planner, int interval)
{
    RunPlan *plan = planner->plan;
    plan->search_interval = interval;
    plan->outer_radius = radius_for(planner, interval, 1 - INNER_LIST_SHARE);
    if (!radius_fits(planner, plan->outer_radius))
        return INFINITY;
    const Costs *costs = &planner->costs;
    const double clusters = (double)system_atom_count(planner->system) / CLUSTER / plan->domain_ranks;
    const double search =
        costs->search * costs_row_entries(planner->system, plan->outer_radius) + costs->sort + costs->stall / clusters;
    // A cluster in the halo travels both ways in every step.
    const double halo =
        layout_relative_volume(&planner->box, plan->domains, plan->outer_radius + planner->margin / 2) - 1;
    const double travel = 2 * CLUSTER * sizeof(Vec3) * (mpi_copies_halo(planner) ? costs->staged_byte : costs->byte);
    return choose_pruning(planner) + search / interval + travel * halo;
}

static int cheapest_interval(const Planner *planner)
{
    static const int candidates[] = {1, 2, 5, 10, 20, 25, 40, 50, 80, 100, 150, 200, 300, 400};
    int best = 1;
    double least = INFINITY;
    for (int n = 0; n < LENGTH(candidates); n++) {
        const double cost = try_interval(planner, candidates[n]);
        if (cost < least) {
            least = cost;
            best = candidates[n];
        }
    }
    return best;
}

// The longest interval up to `wanted` whose lists fit. The radius grows with the interval, so bisection finds it.
static int longest_interval(const Planner *planner, int wanted)
{
    int fits = 1;
    while (fits < wanted) {
        const int middle = wanted - (wanted - fits) / 2;
        if (radius_fits(planner, radius_for(planner, middle, 1 - INNER_LIST_SHARE)))
            fits = middle;
        else
            wanted = middle - 1;
    }
    return fits;
}

static int choose_interval(const Planner *planner)
{
    const int asked = planner->options->search_interval, stated = int_max(planner->system->settings.search_interval, 1);
    if (!planner->buffer) {
        if (asked > stated)
            add_note(planner->plan, "-nstlist is lowered from %d to %d, because the input fixes rlist.", asked, stated);
        return asked > 0 ? int_min(asked, stated) : stated;
    }
    if (asked == 0)
        return cheapest_interval(planner);
    const int interval = longest_interval(planner, asked);
    if (interval < asked)
        add_note(planner->plan, "-nstlist is lowered from %d to %d, because the pair list would outgrow the %s.", asked,
                 interval, planner->plan->domain_ranks > 1 ? "box or its domains" : "box");
    return interval;
}

// Names the rank counts nearest to the plan's for which the box has a grid of domains.
static void name_rank_counts(const Planner *planner, double reach, char *text, size_t size)
{
    const RunPlan *plan = planner->plan;
    const int apart = plan->ranks - plan->domain_ranks;
    int below = plan->domain_ranks, grid[3];
    while (!layout_choose(&planner->box, below, reach, grid)) // one domain always fits
        below--;
    snprintf(text, size, "%d", below + apart);
    for (int above = plan->domain_ranks + 1, named = 0; named < 3 && above < 4 * plan->domain_ranks + 64; above++)
        if (layout_choose(&planner->box, above, reach, grid)) {
            snprintf(text + strlen(text), size - strlen(text), ", %d", above + apart);
            named++;
        }
}

static bool explain_misfit(const Planner *planner, Error *error)
{
    const Box *box = &planner->box;
    const int *grid = planner->options->domains;
    const double radius = planner->plan->outer_radius, reach = radius + planner->margin;
    if (radius > box_largest_radius(box))
        return error_set(error, STATUS_BAD_INPUT,
                         "the pair-list radius, %.3f nm, is more than half of the shortest box vector", radius);
    char counts[64];
    name_rank_counts(planner, reach, counts, sizeof counts);
    if (grid[0] == 0)
        return error_set(
            error, STATUS_BAD_INPUT,
            "the box is too small for %d domains: along a split axis, all domains but one must together be "
            "%.2f nm thick; use -replicate, or one of these numbers of ranks with -npme %d: %s",
            planner->plan->domain_ranks, reach, planner->plan->ranks - planner->plan->domain_ranks, counts);
    return error_set(error, STATUS_BAD_INPUT,
                     "the box is too small for -dd %d %d %d: along a split axis, all domains but one must together be "
                     "%.2f nm thick, and they are %.2f nm",
                     grid[0], grid[1], grid[2], reach, layout_largest_reach(box, grid));
}

// Per atom: its slot, its records at a search, and its group. The lists are the larger part, and take four bytes an
// entry at each level. A mesh has two real grids, a spectrum, and the FFT's work space of about two more.
static void estimate_memory(const Planner *planner)
{
    const System *system = planner->system;
    RunPlan *plan = planner->plan;
    const double atoms = system_atom_count(system), home = atoms / plan->domain_ranks;
    const double held =
        home * layout_relative_volume(&planner->box, plan->domains, plan->outer_radius + planner->margin / 2);
    const double lists = 2 * 4 * 1.1 * (costs_row_entries(system, plan->outer_radius) + ROW_LINE) / CLUSTER;
    double terms = 0;
    for (InteractionType type = 0; type < INTERACTION_TYPES; type++)
        terms += (double)system_interaction_count(system, type) / plan->domain_ranks;
    const int *size = system->settings.mesh;
    const double mesh = settings_have_mesh(&system->settings) ? 5 * 4.0 * size[0] * size[1] * size[2] : 0;
    plan->slots = 1.05 * held;
    plan->domain_bytes = 160 * held + lists * home + 24 * terms + (plan->mesh_ranks ? 0 : mesh);
    plan->mesh_bytes = plan->mesh_ranks ? 80 * atoms + mesh : 0;
}

static bool same_device(const RankPlace *a, const RankPlace *b)
{
    // A launcher may show each rank its own GPU as number 0.
    return a->device_index == b->device_index && strcmp(a->host, b->host) == 0 && strcmp(a->backend, b->backend) == 0 &&
           strcmp(a->pci, b->pci) == 0;
}

bool plan_check_memory(const RunPlan *plan, int rank, size_t memory, Error *error)
{
    const RankPlace *own = &plan->places[rank];
    double needed = 0;
    for (const RankPlace *place = plan->places; place < plan->places + plan->ranks; place++)
        if (place->role != ROLE_IDLE && same_device(place, own))
            needed += place->role == ROLE_MESH ? plan->mesh_bytes : plan->domain_bytes;
    if (needed > (double)memory)
        return error_set(error, STATUS_BAD_INPUT,
                         "the system needs about %.1f GB of memory on %s of %s, which has %.1f GB; use more devices",
                         1e-9 * needed, own->device, own->host, 1e-9 * (double)memory);
    if (plan->slots > 1 << SLOT_BITS)
        return error_set(error, STATUS_BAD_INPUT,
                         "a rank can hold %d atoms, halo included, and would have about %.0f; use more ranks",
                         1 << SLOT_BITS, plan->slots);
    return true;
}

int plan_mesh_ranks(const System *system, const RunOptions *options, int ranks, bool gpu)
{
    if (!settings_have_mesh(&system->settings) || ranks == 1)
        return 0;
    const double domains = (double)options->domains[0] * options->domains[1] * options->domains[2];
    if (domains > 0)
        return (int)fmax(0, ranks - domains);
    const Costs costs = costs_of(gpu, ranks);
    const bool needs_own_device = options->mesh_target == (gpu ? TARGET_CPU : TARGET_GPU);
    int best = needs_own_device;
    double least = INFINITY;
    for (int apart = best; apart <= ranks / 2; apart++) {
        const double cost = costs_of_step(&costs, system, ranks - apart, apart);
        if (cost < least) {
            least = cost;
            best = apart;
        }
    }
    return best;
}

// The caller destroys its buffer.
static Planner planner_create(RunPlan *plan, const System *system, const RunOptions *options, const Box *box)
{
    Planner planner = {
        system, options, plan, costs_of(plan->places[0].gpu, plan->ranks), NULL, *box, domain_margin(system)};
    if (system->settings.buffer_tolerance > 0)
        planner.buffer = verlet_buffer_create(system);
    if (system->settings.barostat != BAROSTAT_NONE)
        leave_room_to_shrink(&planner);
    return planner;
}

static bool settle_on(const Planner *planner, int interval)
{
    RunPlan *plan = planner->plan;
    const bool fits = isfinite(try_interval(planner, interval));
    verlet_buffer_destroy(planner->buffer);
    nonbonded_describe(planner->system, planner->options->kernels, plan->pair_flavour, sizeof plan->pair_flavour);
    if (fits)
        estimate_memory(planner);
    return fits;
}

bool plan_complete(RunPlan *plan, const System *system, const RunOptions *options, Error *error)
{
    const int *grid = options->domains;
    const double asked_domains = (double)grid[0] * grid[1] * grid[2];
    if (grid[0] != 0 && asked_domains != plan->domain_ranks)
        return error_set(
            error, STATUS_BAD_INPUT,
            "-dd %d %d %d asks for %.0f domains, but the run has %d rank(s) for domains and %d set aside for PME",
            grid[0], grid[1], grid[2], asked_domains, plan->domain_ranks, plan->ranks - plan->domain_ranks);
    plan->steps = options->steps == STEPS_FROM_INPUT ? system->settings.steps : options->steps;
    if (plan->idle_ranks > 0)
        add_note(plan, "The input has no mesh, so the %d rank(s) that -npme names are idle.", plan->idle_ranks);

    const Planner planner = planner_create(plan, system, options, &system->box);
    return settle_on(&planner, choose_interval(&planner)) || explain_misfit(&planner, error);
}

bool plan_adapt(RunPlan *plan, const System *system, const RunOptions *options, const Box *box)
{
    RunOptions fixed = *options;
    memcpy(fixed.domains, plan->domains, sizeof fixed.domains);
    const Planner planner = planner_create(plan, system, &fixed, box);
    return settle_on(&planner, plan->search_interval);
}

void plan_broadcast(RunPlan *plan, const Comm *comm)
{
    RankPlace *places = plan->places;
    comm_broadcast(comm, 0, plan, sizeof *plan);
    plan->places = places;
}

bool plan_shares_gpus(const RunPlan *plan)
{
    for (const RankPlace *place = plan->places; place < plan->places + plan->domain_ranks; place++)
        for (const RankPlace *other = plan->places; place->gpu && other < place; other++)
            if (same_device(place, other))
                return true;
    return false;
}
