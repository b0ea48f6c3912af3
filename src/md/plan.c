#include "md/plan.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "dd/domain.h"
#include "dd/layout.h"
#include "nbnxm/nonbonded.h"
#include "nbnxm/verlet_buffer.h"

typedef struct {
    const System *system;
    const RunOptions *options;
    RunPlan *plan;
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
    for (int percent = 95; percent <= 100; percent++) {
        for (int n = 0; n < 9; n++)
            planner->box.vector[n / 3][n % 3] = percent / 100.0 * planner->system->box.vector[n / 3][n % 3];
        if (radius_fits(planner, radius_for(planner, 1, 1 - INNER_LIST_SHARE)))
            return;
    }
}

// The entries in a row: half of the atoms within the radius of a cluster, which is about a sphere 0.42 of the cluster's
// side larger.
static double row_entries(const System *system, double radius)
{
    const double density = system_atom_count(system) / box_volume(&system->box);
    return 2.1 * density * pow(radius + 0.42 * cbrt(CLUSTER / density), 3);
}

// Costs are per cluster and step, in units of the pair kernel's time for one entry.
static const double prune_cost = 0.5, search_cost = 3; // per entry of the outer list

// Sets the pruning for the plan's search interval, and returns the cost of the pair work.
static double choose_pruning(const Planner *planner)
{
    RunPlan *plan = planner->plan;
    const double outer = row_entries(planner->system, plan->outer_radius);
    double least = INFINITY;
    for (int interval = plan->search_interval; interval >= 1; interval = int_min(interval - 1, 32)) {
        const double radius = fmin(radius_for(planner, interval, INNER_LIST_SHARE), plan->outer_radius);
        const double cost = row_entries(planner->system, radius) + prune_cost * outer / interval;
        if (cost < least) {
            least = cost;
            plan->prune_interval = interval;
            plan->inner_radius = radius;
        }
    }
    return least;
}

// Sets the plan for a search interval, and returns its cost, which is infinite if the lists do not fit.
static double try_interval(const Planner *planner, int interval)
{
    RunPlan *plan = planner->plan;
    plan->search_interval = interval;
    plan->outer_radius = radius_for(planner, interval, 1 - INNER_LIST_SHARE);
    if (!radius_fits(planner, plan->outer_radius))
        return INFINITY;
    // A search also sorts the atoms, and leaves a GPU idle while the host waits for counts and for other ranks.
    const double clusters = (double)system_atom_count(planner->system) / CLUSTER / plan->domain_ranks;
    const bool gpu = plan->places[0].gpu;
    const double sorting = 1000, waiting = !gpu ? 0 : plan->ranks == 1 ? 2.5e7 : 8e7;
    const double search = search_cost * row_entries(planner->system, plan->outer_radius) + sorting + waiting / clusters;
    // A cluster in the halo travels both ways in every step.
    const double halo =
        layout_relative_volume(&planner->box, plan->domains, plan->outer_radius + planner->margin / 2) - 1;
    const double travel = !gpu ? 20 : planner->options->transport == TRANSPORT_STAGED ? 3000 : 300;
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

static bool explain_misfit(const Planner *planner, Error *error)
{
    const Box *box = &planner->box;
    const int *grid = planner->options->domains;
    const double radius = planner->plan->outer_radius, reach = radius + planner->margin;
    if (radius > box_largest_radius(box))
        return error_set(error, STATUS_BAD_INPUT,
                         "the pair-list radius, %.3f nm, is more than half of the shortest box vector", radius);
    if (grid[0] == 0)
        return error_set(
            error, STATUS_BAD_INPUT,
            "the box is too small for %d domains: along a split axis, all domains but one must together be "
            "%.2f nm thick; use another number of ranks, or -replicate",
            planner->plan->domain_ranks, reach);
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
    const double lists = 2 * 4 * 1.1 * (row_entries(system, plan->outer_radius) + ROW_LINE) / CLUSTER;
    double terms = 0;
    for (InteractionType type = 0; type < INTERACTION_TYPES; type++)
        terms += (double)system_interaction_count(system, type) / plan->domain_ranks;
    const int *size = system->settings.mesh;
    const double mesh = settings_have_mesh(&system->settings) ? 5 * 4.0 * size[0] * size[1] * size[2] : 0;
    plan->slots = 1.05 * held;
    plan->domain_bytes = 160 * held + lists * home + 24 * terms + (plan->mesh_ranks ? 0 : mesh);
    plan->mesh_bytes = plan->mesh_ranks ? 80 * atoms + mesh : 0;
}

bool plan_check_memory(const RunPlan *plan, int rank, size_t memory, Error *error)
{
    const RankPlace *own = &plan->places[rank];
    double needed = 0;
    for (const RankPlace *place = plan->places; place < plan->places + plan->ranks; place++)
        if (place->role != ROLE_IDLE && place->device_index == own->device_index &&
            strcmp(place->host, own->host) == 0 && strcmp(place->backend, own->backend) == 0)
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
    nonbonded_describe(system, options->kernels, plan->pair_flavour, sizeof plan->pair_flavour);
    if (plan->idle_ranks > 0)
        add_note(plan, "The input has no mesh, so the %d rank(s) that -npme names are idle.", plan->idle_ranks);

    Planner planner = {
        .system = system, .options = options, .plan = plan, .box = system->box, .margin = domain_margin(system)};
    if (system->settings.buffer_tolerance > 0)
        planner.buffer = verlet_buffer_create(system);
    if (system->settings.barostat != BAROSTAT_NONE)
        leave_room_to_shrink(&planner);
    const bool fits = isfinite(try_interval(&planner, choose_interval(&planner)));
    verlet_buffer_destroy(planner.buffer);
    if (fits)
        estimate_memory(&planner);
    return fits || explain_misfit(&planner, error);
}
