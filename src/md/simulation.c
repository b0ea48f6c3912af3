// Sets up a rank for its role, and takes it down again.
#include "core/memory.h"
#include "dd/gather.h"
#include "md/rank.h"

RunOptions run_options_default(void)
{
    return (RunOptions){
        .mesh_ranks = -1, .tune_mesh = true, .share_memory = true, .steps = STEPS_FROM_INPUT, .reset_step = -1};
}

PlacementRequest run_options_placement(const RunOptions *options)
{
    return (PlacementRequest){options->backend,    options->pair_target, options->mesh_target, options->gpu_ids,
                              options->gpu_tasks,  options->threads,     options->mesh_ranks,  options->pin,
                              options->pin_offset, options->pin_stride,  options->job};
}

static Cell cell_of(const Box *box)
{
    Vec3 row[3];
    for (int d = 0; d < 3; d++)
        row[d] = vec3((float)box->vector[d][0], (float)box->vector[d][1], (float)box->vector[d][2]);
    return (Cell){row[0], row[1], row[2], vec3(1 / row[0].x, 1 / row[1].y, 1 / row[2].z)};
}

static void create_streams(Simulation *s)
{
    s->pairs = s->local;
    // Where events are slow, a small system is held up by the host, and they cost it more than overlap gains.
    const bool small = comm_size(s->working) == 1 && system_atom_count(s->system) < 200000;
    if (s->options.serial || (small && device_info(s->device)->slow_events)) {
        s->nonlocal = s->mesh = s->local;
        return;
    }
    // The halo and the mesh have the longest chains of dependent work, so they go first.
    s->nonlocal = device_stream(s->device, "nonlocal", true);
    s->mesh = device_stream(s->device, "mesh", true);
    s->x_ready = device_event(s->device, "x_ready");
    s->halo_done = device_event(s->device, "halo_done");
    s->mesh_done = device_event(s->device, "mesh_done");
    // Where ranks share a GPU, one's update would otherwise wait for another's pair kernel, and its halo with it.
    if (s->plan.domain_ranks > 1) {
        s->pairs = device_stream(s->device, "pairs", false);
        s->pairs_done = device_event(s->device, "pairs_done");
    }
}

static void set_up_domain_rank(Simulation *s)
{
    const RunPlan *plan = &s->plan;
    create_streams(s);
    s->domain = domain_create(s->device, s->local, s->domains, s->system, plan->current.domains);
    s->nonbonded =
        nonbonded_create(s->device, s->local, s->system, s->options.kernels, (ListPlan){0}, plan->domain_ranks > 1);
    s->audit = audit_create(s->device, s->local, s->domains, s->nonbonded, s->system);
    s->survey = survey_create(s->device, s->local, s->domains, s->system);
    s->listed = listed_create(s->device, s->domains, s->system);
    if (plan->domain_ranks > 1)
        s->halo = exchange_create(s->device, s->nonlocal, s->domains, s->routes);
    if (domain_has_guests(s->domain))
        s->guests = exchange_create(s->device, s->local, s->domains, s->routes);
    s->thermostat = thermostat_create(s->device, s->local, s->domains, s->system);
    s->sites = sites_create(s->device, s->local, s->guests, s->system);
    s->update = update_create(s->device, s->local, s->guests, s->system, s->thermostat, s->barostat);
}

static bool set_up_rank(Simulation *s, Error *error)
{
    s->device = placement_open(&s->plan.places[comm_rank(s->world)], s->options.backend, error);
    if (!s->device || !planning_check_memory(s, &s->plan.current, error))
        return false;
    s->local = device_stream(s->device, "local", s->role == ROLE_MESH || s->plan.domain_ranks > 1);
    s->routes = NEW(Transport, comm_size(s->working));
    const Cell cell = cell_of(&s->system->box);
    s->atoms.cell = DEVICE_TABLE(s->device, &cell, 1);
    DEVICE_RESERVE(s->device, s->atoms.sums, SUM_STRIPES * SUM_COUNT);
    PINNED_RESERVE(s->device, s->sums, SUM_STRIPES * SUM_COUNT);
    s->total_mass = system_totals(s->system).mass;
    s->dispersion = dispersion_correction(s->system);
    if (s->system->settings.barostat != BAROSTAT_NONE)
        s->barostat =
            barostat_create(s->device, s->local, s->working, s->system, s->dispersion, s->role == ROLE_DOMAIN);
    if (s->role == ROLE_DOMAIN)
        set_up_domain_rank(s);
    mesh_set_up(s);
    planning_apply(s, &s->plan.current);
    return device_check(s->device, error);
}

static bool connect_ranks(Simulation *s, Error *error)
{
    return transport_choose(s->device, s->local, s->working, s->options.transport, s->options.share_memory, s->routes,
                            &s->plan.transports, error);
}

static bool make_plan(Simulation *s, Error *error)
{
    RunPlan *plan = &s->plan;
    const Settings *settings = &s->system->settings;
    const bool plans = comm_rank(s->world) == 0;
    *plan = (RunPlan){.ranks = comm_size(s->world),
                      .places = NEW(RankPlace, comm_size(s->world)),
                      .steps = s->options.steps == STEPS_FROM_INPUT ? settings->steps : s->options.steps,
                      .asked_interval = s->options.search_interval,
                      .fixed_lists = settings->buffer_tolerance <= 0,
                      .trials = {{{settings->mesh[0], settings->mesh[1], settings->mesh[2]}, settings->cutoff, 0}}};
    nonbonded_describe(s->system, s->options.kernels, plan->pair_flavour, sizeof plan->pair_flavour);
    const Conditions wanted = plans ? outlook_first_conditions(s->system) : (Conditions){0};
    PlacementRequest request = run_options_placement(&s->options);
    if (plans && request.mesh_ranks < 0)
        request.mesh_ranks = planning_mesh_ranks(s, &wanted, placement_has_gpu(&request));
    comm_broadcast(s->world, 0, &request.mesh_ranks, sizeof request.mesh_ranks);
    if (!placement_choose(&request, s->world, settings_have_mesh(&s->system->settings), plan->places, error))
        return false;
    for (int r = 0; r < plan->ranks; r++) {
        plan->domain_ranks += plan->places[r].role == ROLE_DOMAIN;
        plan->mesh_ranks += plan->places[r].role == ROLE_MESH;
        plan->idle_ranks += plan->places[r].role == ROLE_IDLE;
    }
    const bool ok = !plans || planning_make(s, plan->trials, &wanted, plan->asked_interval, &plan->current, error);
    comm_broadcast(s->world, 0, &plan->current, sizeof plan->current);
    s->outlook = outlook_begin(&plan->current, s->system);
    s->density = s->outlook.now.density;
    tuning_set_up(s);
    return comm_agree(s->world, ok, error);
}

Simulation *simulation_create(const System *system, const RunOptions *options, const Comm *world, Error *error)
{
    Simulation *s = NEW(Simulation, 1);
    *s = (Simulation){*system,        &s->own_system,     *options,
                      .world = world, .box = system->box, .search_step = system->settings.first_step};
    if (make_plan(s, error) && comm_agree(world, simd_choose(options->simd, error), error)) {
        s->role = s->plan.places[comm_rank(world)].role;
        s->working = comm_subset(world, s->role != ROLE_IDLE);
        s->domains = comm_subset(world, s->role == ROLE_DOMAIN);
        s->mesh_group = comm_subset(world, mesh_is_here(s));
        const bool idle = s->role == ROLE_IDLE;
        if (comm_agree(world, idle || set_up_rank(s, error), error) &&
            comm_agree(world, idle || connect_ranks(s, error), error))
            return s;
    }
    simulation_destroy(s);
    return NULL;
}

void simulation_destroy(Simulation *simulation)
{
    if (!simulation)
        return;
    exchange_destroy(simulation->mesh_traffic);
    exchange_destroy(simulation->halo);
    exchange_destroy(simulation->guests);
    sites_destroy(simulation->sites);
    pme_destroy(simulation->pme);
    update_destroy(simulation->update);
    thermostat_destroy(simulation->thermostat);
    barostat_destroy(simulation->barostat);
    listed_destroy(simulation->listed);
    survey_destroy(simulation->survey);
    audit_destroy(simulation->audit);
    nonbonded_destroy(simulation->nonbonded);
    domain_destroy(simulation->domain);
    device_close(simulation->device);
    comm_destroy(simulation->mesh_group);
    comm_destroy(simulation->domains);
    comm_destroy(simulation->working);
    free(simulation->rank_timings);
    free(simulation->routes);
    free(simulation->plan.places);
    free(simulation);
}

const RunPlan *simulation_plan(const Simulation *simulation)
{
    return &simulation->plan;
}

static bool evaluate(Simulation *s, Energies *energies, Error *error)
{
    const int64_t step = s->system->settings.first_step;
    // Sites get their places from the first search, and their pairs from the second.
    if (!search_everything(s, step, &(int){0}, error))
        return false;
    if (s->sites)
        sites_place(s->sites);
    if (!search_everything(s, step, &(int){0}, error))
        return false;
    observables_clear(s);
    step_forces(s, true);
    transport_review(s->device, s->working, &s->plan.transports);
    return observables_collect(s, step, energies, error);
}

bool simulation_evaluate(Simulation *simulation, Energies *energies, Error *error)
{
    const bool ok = simulation->role == ROLE_IDLE || evaluate(simulation, energies, error);
    comm_rest(simulation->world);
    return comm_agree(simulation->world, ok, error);
}

Gather *simulation_gather(const Simulation *simulation, Gathered what)
{
    const Atoms *atoms = &simulation->atoms;
    const Float4 *arrays[] = {
        [GATHER_FORCES] = atoms->force, [GATHER_POSITIONS] = atoms->xq, [GATHER_VELOCITIES] = atoms->velocity};
    return simulation->domain ? gather_create(simulation->domain, &simulation->box, atoms, arrays[what]) : NULL;
}
