// The step. Nothing else orders one stream against another.
#include "backends/overlap.h"
#include "backends/trace.h"
#include "md/rank.h"

// Waits for messages. The time goes to `stage`, and with it any wait for the kernels that the messages depend on.
static void end_exchange(Simulation *simulation, Exchange *exchange, Stage stage)
{
    if (!exchange)
        return;
    lap(simulation, STAGE_WORK);
    exchange_end(exchange);
    lap(simulation, stage);
}

static void receive_halo(Simulation *simulation)
{
    if (!simulation->halo)
        return;
    lap(simulation, STAGE_WORK);
    exchange_receive(simulation->halo);
    lap(simulation, STAGE_HALO);
}

// Takes a mesh that several ranks share from one of its four exchanges to the next. NULL once it is done.
static Exchange *advance_mesh(Simulation *simulation, Exchange *pending)
{
    end_exchange(simulation, pending, STAGE_MESH_TRAFFIC);
    return pending ? pme_resume(simulation->pme) : NULL;
}

static void finish_mesh(Simulation *simulation, Exchange *pending)
{
    while (pending)
        pending = advance_mesh(simulation, pending);
}

static void mark(const Simulation *simulation, Stream *stream, OverlapMark which)
{
    if (simulation->halo)
        overlap_mark(stream, which);
}

static void queue_local_pairs(Simulation *s, bool energies)
{
    if (s->pairs != s->local)
        stream_await(s->pairs, s->x_ready);
    mark(s, s->pairs, MARK_LOCAL_BEGIN);
    nonbonded_forces(s->nonbonded, s->pairs, LOCAL_LIST, energies);
    mark(s, s->pairs, MARK_LOCAL_END);
    stream_signal(s->pairs, s->pairs_done);
}

static void domain_rank_forces(Simulation *s, bool energies)
{
    // A CPU does one thing at a time, so it puts the pairs between a shared mesh's stages, while their messages travel.
    const bool cpu = device_info(s->device)->synchronous;
    // A GPU may make its copies to and from the host one at a time, and the PME ranks' is far longer than the halo's.
    const bool halo_first = s->plan.transports.through_host && !cpu;

    mark(s, s->local, MARK_STEP);
    stream_signal(s->local, s->x_ready);

    stream_await(s->nonlocal, s->x_ready);
    mark(s, s->nonlocal, MARK_HALO_BEGIN);
    exchange_begin(s->halo, EXCHANGE_POSITIONS);

    stream_await(s->mesh, s->x_ready);
    Exchange *pending = s->pme ? pme_forces(s->pme, &s->atoms, energies) : NULL;
    if (cpu)
        pending = advance_mesh(s, pending);
    if (!halo_first)
        exchange_begin(s->mesh_traffic, EXCHANGE_POSITIONS);

    // Queued before the host first blocks, so that the device has work while the halo travels.
    queue_local_pairs(s, energies);
    if (cpu)
        pending = advance_mesh(s, pending);

    receive_halo(s);
    mark(s, s->nonlocal, MARK_HALO_END);
    nonbonded_forces(s->nonbonded, s->nonlocal, NONLOCAL_LIST, energies);
    listed_queue_forces(s->listed, s->nonlocal, energies);
    mark(s, s->nonlocal, MARK_NONLOCAL_END);
    end_exchange(s, s->halo, STAGE_HALO);
    exchange_begin(s->halo, EXCHANGE_FORCES);
    if (halo_first)
        exchange_begin(s->mesh_traffic, EXCHANGE_POSITIONS);

    // MPI moves long messages only while the host is in it, so these travel while the device works on the halo.
    end_exchange(s, s->mesh_traffic, STAGE_MESH_TRAFFIC);
    finish_mesh(s, pending);
    end_exchange(s, s->halo, STAGE_HALO);
    stream_signal(s->nonlocal, s->halo_done);

    exchange_begin(s->mesh_traffic, EXCHANGE_FORCES);
    end_exchange(s, s->mesh_traffic, STAGE_MESH_TRAFFIC);
    stream_signal(s->mesh, s->mesh_done);

    stream_await(s->local, s->pairs_done);
    stream_await(s->local, s->halo_done);
    stream_await(s->local, s->mesh_done);
    sites_spread_forces(s->sites, energies);
}

static void mesh_rank_forces(Simulation *s, bool energies)
{
    exchange_begin(s->mesh_traffic, EXCHANGE_POSITIONS);
    end_exchange(s, s->mesh_traffic, STAGE_MESH_TRAFFIC);
    finish_mesh(s, pme_forces(s->pme, &s->atoms, energies));
    exchange_begin(s->mesh_traffic, EXCHANGE_FORCES);
    lap(s, STAGE_WORK);
    exchange_send(s->mesh_traffic);
    lap(s, STAGE_DEVICE_WAIT);
    end_exchange(s, s->mesh_traffic, STAGE_MESH_TRAFFIC);
}

void step_forces(Simulation *simulation, bool energies)
{
    if (simulation->role == ROLE_MESH)
        mesh_rank_forces(simulation, energies);
    else
        domain_rank_forces(simulation, energies);
}

// Most steps of a single rank repeat one of a few sequences of calls, and are replayed. Every search changes the
// calls' arguments, so that pays only if each share of the pruning comes round several times between two.
static bool is_worth_batching(const Simulation *simulation, int64_t step, bool sums)
{
    const bool fresh_lists = step == simulation->search_step;
    return comm_size(simulation->working) == 1 && !sums && !fresh_lists &&
           simulation->outlook.lifetime >= 5 * simulation->plan.current.prune_interval;
}

void step_advance(Simulation *simulation, int64_t step, bool sums, bool last)
{
    trace_begin("Step");
    if (sums)
        observables_clear(simulation);
    if (is_worth_batching(simulation, step, sums))
        graph_begin(simulation->local);
    step_forces(simulation, sums);
    if (simulation->update)
        update_advance(simulation->update, step, sums, last);
    graph_end(simulation->local);
    trace_end();
    lap(simulation, STAGE_WORK);
}

void step_finish(Simulation *simulation, int64_t step)
{
    const bool thermostat = simulation->thermostat && thermostat_couple(simulation->thermostat, step);
    const bool barostat = simulation->barostat && barostat_couple(simulation->barostat, &simulation->atoms, step);
    if (thermostat || barostat)
        lap(simulation, STAGE_COUPLING);
    if (simulation->sites)
        sites_place(simulation->sites);
}
