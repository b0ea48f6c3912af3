// Sets up a rank of the gromacs workload.
#include "core/memory.h"
#include "md/gromacs.h"
#include "md/tasks.h"
#include "update/separate.h"
#include "update/stochastic.h"

// A PME rank has its atoms on its GPU.
static bool is_resident(const Simulation *s)
{
    return s->ranks.role == ROLE_MESH || s->setup.on_device[TASK_UPDATE];
}

static Stream *stream_if(const Simulation *s, bool needed, const char *name, bool urgent)
{
    return !needed ? NULL : s->options.serial ? s->gromacs->streams.local : device_stream(s->placed, name, urgent);
}

static Event *event_if(const Simulation *s, bool needed, const char *name)
{
    return needed && !s->options.serial ? device_event(s->placed, name) : NULL;
}

// Only the local pairs, which are the longest work, have low priority.
static void create_streams(Simulation *s)
{
    GromacsRank *g = s->gromacs;
    const bool halo = s->setup.division.domain_ranks > 1, resident = is_resident(s);
    const bool mesh = mesh_is_here(s) ? s->setup.on_device[TASK_MESH] : resident && s->setup.division.mesh_ranks > 0;
    g->streams.pairs = stream_if(s, true, "pairs", false);
    g->streams.nonlocal = stream_if(s, halo, "nonlocal", true);
    g->streams.mesh = stream_if(s, mesh, "mesh", true);
    g->lists[LOCAL_LIST] = stream_if(s, true, "local list", true);
    g->lists[NONLOCAL_LIST] = stream_if(s, halo, "nonlocal list", true);
    g->streams.x_ready = event_if(s, true, "x_ready");
    g->streams.pairs_done = event_if(s, s->setup.graphs, "pairs_done");
    g->streams.halo_done = event_if(s, halo, "halo_done");
    g->streams.mesh_done = event_if(s, mesh, "mesh_done");
    g->reordered = event_if(s, halo, "reordered");
    g->summed = event_if(s, resident, "summed");
}

static bool open_devices(Simulation *s, Error *error)
{
    GromacsRank *g = s->gromacs = NEW(GromacsRank, 1);
    s->host = device_open(backend_named("cpu"), 0, s->setup.places[comm_rank(s->ranks.world)].threads, error);
    if (!s->host)
        return false;
    g->streams.mesh = g->streams.local = device_stream(s->placed, "local", true);
    if (s->ranks.role == ROLE_DOMAIN)
        create_streams(s);
    s->device = is_resident(s) ? s->placed : s->host;
    Stream *own = is_resident(s) ? g->streams.local : device_stream(s->host, "cores", false);
    s->streams = (Streams){.local = own, own, own, own};
    if (is_resident(s)) {
        s->streams.nonlocal = g->streams.nonlocal ? g->streams.nonlocal : own;
        s->streams.mesh = g->streams.mesh ? g->streams.mesh : own;
    }
    return true;
}

static Listed *listed_or_none(const Simulation *s, Device *device, int types)
{
    Listed *listed = listed_create_some(device, s->ranks.domains, s->system, types);
    if (listed_has_terms(listed))
        return listed;
    listed_destroy(listed);
    return NULL;
}

static void set_up_domain(Simulation *s)
{
    GromacsRank *g = s->gromacs;
    const MirrorSide *host = &g->mirror->host;
    s->domain = domain_create(s->host, host->stream, s->ranks.domains, s->system, s->setup.plan.domains);
    s->domain_atoms = host->atoms;
    g->pairs = cluster_pairs_create(g->mirror, g->streams.pairs, s->setup.division.domain_ranks > 1);
    cluster_pairs_configure(g->pairs, s->system, s->options.kernels);
    s->checks.audit =
        audit_create(s->placed, g->streams.local, s->ranks.domains, &cluster_pairs_audit, g->pairs, s->system);
    const int gpu_terms = s->setup.on_device[TASK_LISTED] ? ~HOST_TERMS : 0;
    g->gpu_listed = gpu_terms ? listed_or_none(s, s->placed, gpu_terms) : NULL;
    if (g->gpu_listed)
        listed_assign_on_host(g->gpu_listed, g->mirror, s->system);
    g->host_listed = listed_or_none(s, s->host, ~gpu_terms);
    simulation_set_up_domain(s);
    Dynamics *d = &s->dynamics;
    d->update = s->system->settings.integrator == INTEGRATOR_SD
                    ? update_create_stochastic(s->device, s->streams.local, d->constraint_halo, s->system,
                                               d->thermostat, d->barostat)
                    : update_create_separate(g->mirror, d->constraint_halo, s->system, d->thermostat, d->barostat);
}

static void set_up_mesh(Simulation *s)
{
    GromacsRank *g = s->gromacs;
    const bool on_gpu = s->setup.on_device[TASK_MESH];
    const MirrorSide *side = on_gpu ? &g->mirror->gpu : &g->mirror->host;
    if (mesh_is_here(s) && side == g->mirror->copy)
        g->mesh_routes = NEW(Transport, comm_size(s->ranks.mesh));
    mesh_set_up(s, (MeshSite){side->device, on_gpu ? g->streams.mesh : side->stream, side->atoms, g->mesh_routes});
    *(on_gpu ? &g->gpu_mesh : &g->host_mesh) = s->forces.pme;
    if (g->gpu_mesh && !s->setup.on_device[TASK_FFT])
        g->host_mesh = pme_create_straight(s->host, g->mirror->host.stream, NULL, NULL, NULL, s->system);
}

static void set_up(Simulation *s)
{
    GromacsRank *g = s->gromacs;
    const bool resident = is_resident(s);
    const MirrorSide host = {.device = s->host, resident ? device_stream(s->host, "cores", false) : s->streams.local};
    g->mirror = mirror_create(host, (MirrorSide){.device = s->placed, g->streams.local}, &s->atoms, resident);
    if (s->ranks.role == ROLE_DOMAIN)
        set_up_domain(s);
    set_up_mesh(s);
    const bool from_other_ranks = !resident && (s->forces.halo || s->forces.mesh_traffic);
    g->host_has_forces = g->host_listed || (g->host_mesh && !g->gpu_mesh) || from_other_ranks;
    g->host_works = s->domain && (g->host_listed || g->host_mesh);
    g->copies = stream_if(s, g->host_has_forces, "copies", true);
    g->host_done = event_if(s, g->host_has_forces, "host_done");
    g->halo_arrived = event_if(s, resident && g->host_listed && s->forces.halo, "halo_arrived");
}

static void take_down(Simulation *s)
{
    GromacsRank *g = s->gromacs;
    if (!g)
        return;
    for (int pulse = 0; pulse < g->pulses_made; pulse++)
        exchange_destroy(g->pulses[pulse]);
    free((void *)g->pulses);
    pme_destroy(g->gpu_mesh ? g->host_mesh : NULL);
    listed_destroy(g->gpu_listed);
    listed_destroy(g->host_listed);
    cluster_pairs_destroy(g->pairs);
    free(g->mesh_routes);
    free(g->mirror);
    free(g);
}

// -transport is for the side with the state. GROMACS's hosts take part in every message, also between two GPUs.
static bool connect_mesh(Simulation *s, Error *error)
{
    const GromacsRank *g = s->gromacs;
    const MirrorSide *copy = g->mirror->copy;
    s->schedule = gromacs_choose_schedule(s);
    transport_involve_hosts(s->ranks.working, s->ranks.routes);
    return !g->mesh_routes || transport_choose(copy->device, copy->stream, s->ranks.mesh, TRANSPORT_AUTO,
                                               s->options.share_memory, g->mesh_routes, &(TransportSummary){0}, error);
}

static void apply_plan(Simulation *s, ListPlan lists, bool new_mesh)
{
    GromacsRank *g = s->gromacs;
    const int *size = s->system->settings.mesh;
    if (g->gpu_mesh && g->host_mesh) {
        PINNED_RESERVE(s->placed, g->mesh_grid, (size_t)size[0] * size[1] * size[2]);
        if (new_mesh)
            pme_configure(g->host_mesh, s->system);
    }
    if (g->pairs && new_mesh)
        cluster_pairs_configure(g->pairs, s->system, s->options.kernels);
    if (g->pairs)
        cluster_pairs_set_lists(g->pairs, lists);
}

static void set_lifetime(Simulation *s, int steps)
{
    cluster_pairs_set_lifetime(s->gromacs->pairs, steps);
}

static void add_constants(const Simulation *s, double sums[SUM_COUNT])
{
    potential_add_constants(&s->gromacs->pairs->potential, sums);
}

const Workload gromacs_workload = {
    .open = open_devices,
    .set_up = set_up,
    .connect = connect_mesh,
    .take_down = take_down,
    .apply_plan = apply_plan,
    .sort_and_search = gromacs_sort_and_search,
    .assign_listed = gromacs_assign_listed,
    .set_lifetime = set_lifetime,
    .replays = gromacs_replays,
    .add_constants = add_constants,
};
