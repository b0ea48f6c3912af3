#include "plan/plan.h"

#include <stdio.h>
#include <string.h>

#include "core/kernels/atoms.h"
#include "core/memory.h"
#include "core/units.h"
#include "plan/costs.h"
#include "plan/layout.h"
#include "plan/verlet_buffer.h"

enum { LONGEST_PRUNE_INTERVAL = 32 };

// Under a barostat, the outer list is longer by this much of the cut-off, and the cell may also use up this share of
// the buffer.
static const double reserved_strain = 0.001, buffer_for_strain = 0.05;

typedef struct {
    const System *system;
    const PlanRequest *request;
    Plan *plan;
    Costs costs;
    VerletBuffer *buffer;                           // NULL if the input fixes the radius
    Box box;                                        // the smallest that the run is planned for
    double inner_radii[LONGEST_PRUNE_INTERVAL + 1]; // by interval; 0 until it is needed
} Planner;

// ---- The lists ----

// The verdict examines the outer list one step after its last use, so it is planned for that age.
static double outer_share(int interval)
{
    return (1 - INNER_LIST_SHARE) * interval / (interval + 1);
}

static double outer_radius(const Planner *planner, int interval)
{
    const Settings *settings = &planner->system->settings;
    if (!planner->buffer || interval == 1)
        return settings_least_list_radius(settings);
    return verlet_buffer_radius(planner->buffer, interval, outer_share(interval), planner->plan->conditions.spreading) +
           (settings->barostat != BAROSTAT_NONE ? reserved_strain * settings->cutoff : 0);
}

// The life of the inner list is too short for an atom's neighbours to stop it.
static double inner_radius(Planner *planner, int interval)
{
    if (!planner->buffer || interval > LONGEST_PRUNE_INTERVAL)
        return INFINITY;
    double *radius = &planner->inner_radii[interval];
    if (*radius == 0)
        *radius = verlet_buffer_radius(
            planner->buffer, interval - 1, INNER_LIST_SHARE,
            fmax(verlet_buffer_free_spreading(planner->buffer), planner->plan->conditions.spreading));
    return *radius;
}

// Whether the cell and some grid of domains allow the outer radius. Sets the grid and the halo.
static bool radius_fits(const Planner *planner, double radius)
{
    const Box *box = &planner->box;
    Plan *plan = planner->plan;
    plan->outer_radius = radius;
    plan->halo_radius = fmax(radius, plan->conditions.longest_term);
    if (radius > box_largest_radius(box))
        return false;
    if (planner->request->domains[0] == 0)
        return layout_choose(box, planner->request->domain_ranks, plan->halo_radius + plan->margin, plan->domains);
    memcpy(plan->domains, planner->request->domains, sizeof plan->domains);
    return plan->halo_radius <= plan_largest_halo(plan, box);
}

// A barostat may shrink the box. Plans for 3% along each axis, or for as much as the shortest list allows.
static void leave_room_to_shrink(Planner *planner)
{
    const Box whole = planner->box;
    for (int percent = 97; percent <= 100; percent++) {
        for (int n = 0; n < 9; n++)
            planner->box.vector[n / 3][n % 3] = percent / 100.0 * whole.vector[n / 3][n % 3];
        if (radius_fits(planner, outer_radius(planner, 1)))
            return;
    }
}

// Sets the pruning for the plan's search interval, and returns the cost of the pair work, per cluster and step.
static double choose_pruning(Planner *planner)
{
    Plan *plan = planner->plan;
    const double density = plan->conditions.density, outer = costs_row_entries(density, plan->outer_radius);
    double least = INFINITY;
    for (int interval = plan->search_interval; interval >= 1;
         interval = int_min(interval - 1, LONGEST_PRUNE_INTERVAL)) {
        const double radius = fmin(inner_radius(planner, interval), plan->outer_radius);
        const double cost =
            planner->costs.pair * costs_row_entries(density, radius) + planner->costs.prune * outer / interval;
        if (cost < least) {
            least = cost;
            plan->prune_interval = interval;
            plan->inner_radius = radius;
        }
    }
    return least;
}

// Sets the plan for a search interval, and returns its cost, which is infinite if the lists do not fit.
static double try_interval(Planner *planner, int interval)
{
    Plan *plan = planner->plan;
    plan->search_interval = interval;
    if (!radius_fits(planner, outer_radius(planner, interval)))
        return INFINITY;
    const Costs *costs = &planner->costs;
    const double clusters = (double)system_atom_count(planner->system) / CLUSTER / planner->request->domain_ranks;
    const double search = costs->search * costs_row_entries(plan->conditions.density, plan->outer_radius) +
                          costs->sort + costs->stall / clusters;
    // A cluster in the halo travels both ways in every step.
    const double halo = layout_relative_volume(&planner->box, plan->domains, plan->halo_radius + plan->margin / 2) - 1;
    const double travel =
        2 * CLUSTER * sizeof(Vec3) * (planner->request->halo_through_mpi ? costs->staged_byte : costs->byte);
    return choose_pruning(planner) + search / interval + travel * halo;
}

static int cheapest_interval(Planner *planner)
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
        if (radius_fits(planner, outer_radius(planner, middle)))
            fits = middle;
        else
            wanted = middle - 1;
    }
    return fits;
}

static int choose_interval(Planner *planner)
{
    const int asked = planner->request->search_interval, stated = int_max(planner->system->settings.search_interval, 1);
    if (!planner->buffer)
        return asked > 0 ? int_min(asked, stated) : stated;
    return asked > 0 ? longest_interval(planner, asked) : cheapest_interval(planner);
}

// What the outer list can stand.
static void find_limits(const Planner *planner)
{
    Plan *plan = planner->plan;
    const int interval = plan->search_interval;
    plan->largest_spread = plan->largest_strain = INFINITY;
    if (!planner->buffer || interval == 1)
        return;
    plan->largest_spread =
        verlet_buffer_largest_spread(planner->buffer, interval, outer_share(interval), plan->outer_radius);
    plan->largest_strain = reserved_strain + buffer_for_strain * (plan->outer_radius / plan->cutoff - 1);
}

// ---- Refusals ----

// Names the rank counts nearest to the request's for which the box has a grid of domains.
static void name_rank_counts(const Planner *planner, double reach, char *text, size_t size)
{
    const int domains = planner->request->domain_ranks, apart = planner->request->ranks - domains;
    int below = domains, grid[3];
    while (!layout_choose(&planner->box, below, reach, grid)) // one domain always fits
        below--;
    snprintf(text, size, "%d", below + apart);
    for (int above = domains + 1, named = 0; named < 3 && above < 4 * domains + 64; above++)
        if (layout_choose(&planner->box, above, reach, grid)) {
            snprintf(text + strlen(text), size - strlen(text), ", %d", above + apart);
            named++;
        }
}

static bool explain_refusal(const Planner *planner, Error *error)
{
    const Box *box = &planner->box;
    const Plan *plan = planner->plan;
    const PlanRequest *request = planner->request;
    const int *grid = request->domains;
    if (plan->outer_radius > box_largest_radius(box))
        return error_set(error, STATUS_BAD_INPUT,
                         "the pair-list radius, %.3f nm, is more than half of the shortest box vector",
                         plan->outer_radius);
    const double reach = plan->halo_radius + plan->margin;
    const char *why = plan->halo_radius > plan->outer_radius ? " to hold the longest listed term" : "";
    char counts[64];
    name_rank_counts(planner, reach, counts, sizeof counts);
    if (grid[0] == 0)
        return error_set(
            error, STATUS_BAD_INPUT,
            "the box is too small for %d domains: along a split axis, all domains but one must together be "
            "%.2f nm thick%s; use -replicate, or one of these numbers of ranks with -npme %d: %s",
            request->domain_ranks, reach, why, request->ranks - request->domain_ranks, counts);
    return error_set(
        error, STATUS_BAD_INPUT,
        "the box is too small for -dd %d %d %d: along a split axis, all domains but one must together be "
        "%.2f nm thick%s, and they are %.2f nm; without -dd, one of these numbers of ranks works with -npme %d: %s",
        grid[0], grid[1], grid[2], reach, why, layout_largest_reach(box, grid), request->ranks - request->domain_ranks,
        counts);
}

// ---- The rest of a plan ----

// Per atom: its slot, its records at a search, and its group. The lists are the larger part, and take four bytes an
// entry at each level. A mesh has two real grids, a spectrum, and the FFT's work space of about two more.
static void estimate_memory(const Planner *planner)
{
    const System *system = planner->system;
    const PlanRequest *request = planner->request;
    Plan *plan = planner->plan;
    const double atoms = system_atom_count(system), home = atoms / request->domain_ranks, row_padding = 32;
    const double held =
        home * layout_relative_volume(&planner->box, plan->domains, plan->halo_radius + plan->margin / 2);
    const double lists =
        2 * 4 * 1.1 * (costs_row_entries(plan->conditions.density, plan->outer_radius) + row_padding) / CLUSTER;
    double terms = 0;
    for (InteractionType type = 0; type < INTERACTION_TYPES; type++)
        terms += (double)system_interaction_count(system, type) / request->domain_ranks;
    const int *size = plan->mesh;
    const double mesh = settings_have_mesh(&system->settings) ? 5 * 4.0 * size[0] * size[1] * size[2] : 0;
    plan->slots = 1.05 * held;
    plan->domain_bytes = 160 * held + (16 + lists) * home + 24 * terms + (request->mesh_ranks ? 0 : mesh);
    plan->mesh_bytes = request->mesh_ranks ? 80 * atoms + mesh : 0;
}

// The parts of a large molecule move about as fast as a water does.
static double lightest_molecule(const System *system)
{
    double lightest = 18;
    for (int t = 0; t < system->molecule_type_count; t++) {
        const MoleculeType *type = &system->molecule_types[t];
        double mass = 0;
        for (int i = 0; i < type->atoms; i++)
            mass += system->topology[type->topology_start + i].mass;
        lightest = mass > 0 ? fmin(lightest, mass) : lightest;
    }
    return lightest;
}

bool plan_make(Plan *plan, const System *system, const Conditions *conditions, const PlanRequest *request, Error *error)
{
    const Settings *settings = &system->settings;
    const int *grid = request->domains;
    const double asked_domains = (double)grid[0] * grid[1] * grid[2];
    if (grid[0] != 0 && asked_domains != request->domain_ranks)
        return error_set(
            error, STATUS_BAD_INPUT,
            "-dd %d %d %d asks for %.0f domains, but the run has %d rank(s) for domains and %d set aside for PME",
            grid[0], grid[1], grid[2], asked_domains, request->domain_ranks, request->ranks - request->domain_ranks);

    *plan = (Plan){.conditions = *conditions,
                   .mesh = {settings->mesh[0], settings->mesh[1], settings->mesh[2]},
                   .cutoff = settings->cutoff,
                   .margin = layout_margin(system),
                   .molecule_speed = sqrt(BOLTZMANN * conditions->temperature / lightest_molecule(system))};
    Planner planner = {system, request, plan, costs_of(request->gpu, request->ranks), .box = conditions->box};
    if (settings->buffer_tolerance > 0)
        planner.buffer = verlet_buffer_create(system, conditions);
    if (settings->barostat != BAROSTAT_NONE)
        leave_room_to_shrink(&planner);
    const bool fits = isfinite(try_interval(&planner, choose_interval(&planner)));
    if (fits) {
        find_limits(&planner);
        estimate_memory(&planner);
    }
    verlet_buffer_destroy(planner.buffer);
    return fits || explain_refusal(&planner, error);
}

double plan_largest_halo(const Plan *plan, const Box *box)
{
    return layout_largest_reach(box, plan->domains) - plan->margin;
}

int plan_mesh_ranks(const System *system, const Conditions *conditions, int ranks, int least, bool gpu)
{
    const Costs costs = costs_of(gpu, ranks);
    const double reach =
        fmax(settings_least_list_radius(&system->settings), conditions->longest_term) + layout_margin(system);
    int best = least;
    double cheapest = INFINITY;
    for (int apart = least; apart <= ranks / 2; apart++) {
        const double cost = costs_of_step(&costs, system, reach, ranks - apart, apart);
        if (cost < cheapest) {
            cheapest = cost;
            best = apart;
        }
    }
    return best;
}
