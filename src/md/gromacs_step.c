// The step of the gromacs workload (Pall et al., J. Chem. Phys. 153, 134110, 2020). It has two schedules for a domain.
// With the update on the GPU the state stays there, and the host gets positions only if it has forces to compute. With
// the update on the host, the GPU gets positions and returns forces in every step. In both the GPU sums all forces,
// unless the step has energies or the virial. On one rank, a plain step has the kernels, fills and events that a trace
// of GROMACS 2026.3's calls shows.
#include "md/gromacs.h"
#include "md/schedule.h"
#include "pme/mixed.h"
#include "update/separate.h"

// ---- The parts of a step ----

static void await(Stream *stream, Event *event)
{
    if (stream)
        stream_await(stream, event);
}

static void wait_for_gpu(Simulation *s, Stream *stream)
{
    lap(s, STAGE_WORK);
    stream_wait(stream);
    lap(s, STAGE_DEVICE_WAIT);
}

static bool host_makes_ffts(const GromacsRank *g)
{
    return g->gpu_mesh && g->host_mesh;
}

static void send_home_positions(const Simulation *s)
{
    const GromacsRank *g = s->gromacs;
    Stream *stream = g->streams.local;
    if (s->dynamics.barostat)
        mirror_send_cell(g->mirror, stream);
    if (g->host_has_forces || !g->mirror->resident)
        mirror_send_positions(g->mirror, stream, HOME_ATOMS);
}

// The GPU has the positions, if it needs them.
static void start_streams(const Simulation *s)
{
    const GromacsRank *g = s->gromacs;
    const Streams *streams = &g->streams;
    mark(s, streams->local, MARK_STEP);
    stream_signal(streams->local, streams->x_ready);
    await(streams->nonlocal, streams->x_ready);
    await(streams->mesh, streams->x_ready);
    await(streams->pairs, streams->x_ready);
    mark(s, streams->nonlocal, MARK_HALO_BEGIN);
}

static void begin_first_pulse(const GromacsRank *g, Payload payload)
{
    if (g->pulse_count > 0)
        exchange_begin(g->pulses[0], payload);
}

static void finish_pulses(Simulation *s, Payload payload)
{
    const GromacsRank *g = s->gromacs;
    for (int pulse = 0; pulse < g->pulse_count; pulse++) {
        if (pulse > 0)
            exchange_begin(g->pulses[pulse], payload);
        wait_for(s, exchange_end, g->pulses[pulse], STAGE_HALO);
    }
}

// The PME rank's positions leave before any force is queued.
static void send_to_other_ranks(Simulation *s)
{
    exchange_begin(s->forces.mesh_traffic, EXCHANGE_POSITIONS);
    begin_first_pulse(s->gromacs, EXCHANGE_POSITIONS);
    wait_for(s, exchange_send, s->forces.mesh_traffic, STAGE_MESH_TRAFFIC);
}

static void spread_on_gpu(const GromacsRank *g, StepWork work)
{
    if (g->gpu_mesh)
        pme_until_spread(g->gpu_mesh, g->mirror->gpu.atoms, work.energies);
    if (host_makes_ffts(g))
        pme_mixed_download(g->gpu_mesh, g->mesh_grid);
}

// The FFTs take the host long to queue, so they come after the pair kernel.
static Exchange *transform_on_gpu(const GromacsRank *g)
{
    return g->gpu_mesh && !host_makes_ffts(g) ? pme_after_spread(g->gpu_mesh) : NULL;
}

static void compute_gpu_listed(const GromacsRank *g, Stream *stream, StepWork work)
{
    if (g->gpu_listed)
        listed_queue_forces(g->gpu_listed, stream, work.energies);
}

// Without a halo to wait for, the listed terms go first.
static void compute_local_pairs(const Simulation *s, StepWork work)
{
    const GromacsRank *g = s->gromacs;
    Stream *stream = g->streams.pairs;
    cluster_atoms_take_positions(g->pairs->atoms, stream, HOME_ATOMS);
    stream_signal(stream, g->reordered);
    if (!s->forces.halo)
        compute_gpu_listed(g, stream, work);
    mark(s, stream, MARK_LOCAL_BEGIN);
    cluster_list_forces(g->pairs->lists[LOCAL_LIST], stream, pair_output(work));
    mark(s, stream, MARK_LOCAL_END);
    // GROMACS clears its mesh's sums whether or not the step adds to them, and each call counts for a small system.
    // With the update on the host, the fill of the GPU's forces makes that call.
    if (g->gpu_mesh && g->mirror->resident && !work.energies)
        stream_fill(stream, g->mirror->gpu.atoms->sums, 0, sizeof(double[SUM_COUNT]));
}

// A host with the copy gets the halo only if it has listed terms.
static void compute_nonlocal_pairs(Simulation *s, StepWork work)
{
    const GromacsRank *g = s->gromacs;
    Stream *stream = g->streams.nonlocal;
    if (!s->forces.halo)
        return;
    finish_pulses(s, EXCHANGE_POSITIONS);
    if (g->mirror->resident && g->host_listed) {
        stream_signal(stream, g->halo_arrived);
        stream_await(g->copies, g->halo_arrived);
        mirror_send_positions(g->mirror, g->copies, HALO_ATOMS);
    } else if (!g->mirror->resident) {
        mirror_send_positions(g->mirror, stream, HALO_ATOMS);
    }
    mark(s, stream, MARK_HALO_END);
    stream_await(stream, g->reordered);
    cluster_atoms_take_positions(g->pairs->atoms, stream, HALO_ATOMS);
    compute_gpu_listed(g, stream, work);
    cluster_list_forces(g->pairs->lists[NONLOCAL_LIST], stream, pair_output(work));
    mark(s, stream, MARK_NONLOCAL_END);
}

// MPI moves long messages only while the host is in it, so they must have gone before the host starts on its forces.
static void finish_sending(Simulation *s)
{
    wait_for(s, exchange_end, s->forces.mesh_traffic, STAGE_MESH_TRAFFIC);
}

static void compute_host_forces(Simulation *s, StepWork work)
{
    const GromacsRank *g = s->gromacs;
    const MirrorSide *host = &g->mirror->host;
    if (g->host_listed)
        listed_queue_forces(g->host_listed, host->stream, work.energies);
    if (host_makes_ffts(g)) {
        wait_for_gpu(s, g->streams.mesh);
        pme_mixed_finish(g->gpu_mesh, g->host_mesh, host->atoms, g->mesh_grid, work.energies);
    } else if (g->host_mesh) {
        finish_pme(s, pme_forces(g->host_mesh, host->atoms, work.energies));
    }
    stream_wait(host->stream);
}

static void take_forces_of_other_ranks(Simulation *s)
{
    finish_pulses(s, EXCHANGE_FORCES);
    exchange_begin(s->forces.mesh_traffic, EXCHANGE_FORCES);
    wait_for(s, exchange_end, s->forces.mesh_traffic, STAGE_MESH_TRAFFIC);
}

// The forces are summed on the pairs' stream.
static void join_streams(const GromacsRank *g)
{
    const Streams *streams = &g->streams;
    stream_signal(streams->nonlocal, streams->halo_done);
    stream_signal(streams->mesh, streams->mesh_done);
    stream_await(streams->pairs, streams->halo_done);
    stream_await(streams->pairs, streams->mesh_done);
    stream_await(streams->pairs, g->host_done);
}

// Leaves the home atoms' forces complete on the host.
static void sum_on_host(Simulation *s)
{
    const GromacsRank *g = s->gromacs;
    const Mirror *mirror = g->mirror;
    cluster_atoms_download_forces(g->pairs->atoms, g->streams.pairs);
    mirror_send_forces(mirror, g->streams.pairs, &mirror->gpu, HOME_ATOMS);
    wait_for_gpu(s, g->streams.pairs);
    if (mirror->resident && !g->host_has_forces)
        mirror_clear_forces(mirror);
    cluster_atoms_add_forces(g->pairs->atoms, &mirror->host, mirror->host.stream, HOME_ATOMS, true);
    if (!mirror->resident || g->host_works)
        mirror_add_sums(mirror);
}

static void sum_on_gpu(const GromacsRank *g)
{
    cluster_atoms_add_forces(g->pairs->atoms, &g->mirror->gpu, g->streams.pairs, HOME_ATOMS, g->host_has_forces);
}

// It follows the sum, and runs beside the update. The next step's nonlocal pairs wait for it, through `reordered`.
static void prune_and_clear(const GromacsRank *g)
{
    for (Locality locality = LOCAL_LIST; locality <= NONLOCAL_LIST && g->lists[locality]; locality++)
        cluster_list_prune(g->pairs->lists[locality], g->streams.pairs);
    cluster_atoms_clear_forces(g->pairs->atoms, g->streams.pairs);
    if (g->gpu_mesh)
        pme_clear_early(g->gpu_mesh);
}

// ---- With the update on the GPU ----

// In a step with energies, the home atoms' forces stay on the host, which then makes the whole sum.
static void lend_host(Simulation *s, StepWork work)
{
    const GromacsRank *g = s->gromacs;
    if (!g->host_works)
        return;
    wait_for_gpu(s, g->streams.local);
    if (g->host_listed && s->forces.halo)
        wait_for_gpu(s, g->copies);
    if (g->host_has_forces)
        mirror_clear_forces(g->mirror);
    if (work.energies)
        mirror_clear_sums(g->mirror);
    compute_host_forces(s, work);
    if (g->host_listed)
        mirror_send_forces(g->mirror, g->copies, &g->mirror->host, HALO_ATOMS);
    if (g->host_has_forces && !work.energies)
        mirror_send_forces(g->mirror, g->copies, &g->mirror->host, HOME_ATOMS);
    stream_signal(g->copies, g->host_done);
}

static void return_halo_from_gpu(const Simulation *s)
{
    const GromacsRank *g = s->gromacs;
    if (!s->forces.halo)
        return;
    stream_await(g->streams.nonlocal, g->host_listed ? g->host_done : NULL);
    cluster_atoms_add_forces(g->pairs->atoms, &g->mirror->gpu, g->streams.nonlocal, HALO_ATOMS, g->host_listed);
    begin_first_pulse(g, EXCHANGE_FORCES);
}

static bool host_sums_motion(const Simulation *s, StepWork work)
{
    return work.energies || thermostat_measures(&s->system->settings, work.step);
}

// GROMACS's host sums the kinetic energy of the half steps on both sides of such a step, and the GPU is idle for both.
// The update's kernels get the earlier one from the old velocities, so it is summed here only for its cost.
static void sum_earlier_half_step(Simulation *s)
{
    mirror_fetch_velocities(s->gromacs->mirror, s->streams.local);
    wait_for_gpu(s, s->streams.local);
    update_separate_measure(s->dynamics.update);
    lap(s, STAGE_COUPLING);
}

static void update_on_gpu(Simulation *s, StepWork work)
{
    const GromacsRank *g = s->gromacs;
    if (host_sums_motion(s, work))
        sum_earlier_half_step(s);
    start_streams(s);
    if (g->host_works)
        send_home_positions(s);
    send_to_other_ranks(s);
    spread_on_gpu(g, work);
    compute_local_pairs(s, work);
    Exchange *pending = transform_on_gpu(g);
    compute_nonlocal_pairs(s, work);
    finish_sending(s);
    lend_host(s, work);
    return_halo_from_gpu(s);
    finish_pme(s, pending);
    take_forces_of_other_ranks(s);
    join_streams(g);
    if (work.energies) {
        sum_on_host(s);
        mirror_replace_forces(g->mirror, g->streams.local, HOME_ATOMS);
    } else {
        sum_on_gpu(g);
        stream_signal(g->streams.pairs, g->summed);
        stream_await(g->streams.local, g->summed);
    }
    prune_and_clear(g);
    sites_spread_forces(s->dynamics.sites, work.energies);
}

// A graph must end with all its streams, and cannot wait for one that a step before it has left running.
static void update_on_gpu_in_graphs(Simulation *s, StepWork work)
{
    const Streams *streams = &s->gromacs->streams;
    update_on_gpu(s, work);
    stream_signal(streams->pairs, streams->pairs_done);
    stream_await(streams->local, streams->pairs_done);
    stream_signal(streams->mesh, streams->mesh_done);
    stream_await(streams->local, streams->mesh_done);
}

// ---- With the update on the host ----

static void return_halo_from_host(Simulation *s)
{
    const GromacsRank *g = s->gromacs;
    Stream *stream = g->streams.nonlocal;
    if (!s->forces.halo)
        return;
    if (g->host_listed)
        mirror_send_forces(g->mirror, stream, &g->mirror->host, HALO_ATOMS);
    cluster_atoms_add_forces(g->pairs->atoms, &g->mirror->gpu, stream, HALO_ATOMS, g->host_listed);
    mirror_replace_forces(g->mirror, stream, HALO_ATOMS);
    wait_for_gpu(s, stream);
    begin_first_pulse(g, EXCHANGE_FORCES);
}

static void update_on_host(Simulation *s, StepWork work)
{
    const GromacsRank *g = s->gromacs;
    const Mirror *mirror = g->mirror;
    send_to_other_ranks(s);
    if (work.energies)
        mirror_clear_sums(mirror);
    send_home_positions(s);
    start_streams(s);
    spread_on_gpu(g, work);
    compute_local_pairs(s, work);
    Exchange *pending = transform_on_gpu(g);
    compute_nonlocal_pairs(s, work);
    finish_sending(s);
    compute_host_forces(s, work);
    return_halo_from_host(s);
    finish_pme(s, pending);
    take_forces_of_other_ranks(s);
    stream_wait(mirror->host.stream);
    if (g->host_has_forces && !work.energies) {
        mirror_send_forces(mirror, g->copies, &mirror->host, HOME_ATOMS);
        stream_signal(g->copies, g->host_done);
    }
    join_streams(g);
    if (work.energies) {
        sum_on_host(s);
    } else {
        sum_on_gpu(g);
        mirror_replace_forces(mirror, g->streams.pairs, HOME_ATOMS);
        wait_for_gpu(s, g->streams.pairs);
    }
    prune_and_clear(g);
    mirror_clear_forces(mirror);
    sites_spread_forces(s->dynamics.sites, work.energies);
}

// ---- A PME rank with a GPU ----

static void transform_on_host(Simulation *s, StepWork work)
{
    const Mirror *mirror = s->gromacs->mirror;
    if (work.energies)
        mirror_clear_sums(mirror);
    compute_host_forces(s, work);
    if (work.energies)
        mirror_add_sums(mirror);
}

static void pme_rank(Simulation *s, StepWork work)
{
    const GromacsRank *g = s->gromacs;
    if (host_makes_ffts(g) && s->dynamics.barostat)
        mirror_send_cell(g->mirror, g->streams.local);
    exchange_begin(s->forces.mesh_traffic, EXCHANGE_POSITIONS);
    wait_for(s, exchange_end, s->forces.mesh_traffic, STAGE_MESH_TRAFFIC);
    spread_on_gpu(g, work);
    if (host_makes_ffts(g))
        transform_on_host(s, work);
    finish_pme(s, transform_on_gpu(g));
    return_pme_forces(s);
    pme_clear_early(g->gpu_mesh);
}

Schedule *gromacs_choose_schedule(const Simulation *s)
{
    if (s->ranks.role == ROLE_MESH)
        return pme_rank;
    return !s->gromacs->mirror->resident ? update_on_host : s->setup.graphs ? update_on_gpu_in_graphs : update_on_gpu;
}

bool gromacs_replays(const Simulation *s, StepWork work)
{
    return s->schedule == update_on_gpu_in_graphs && step_is_worth_a_graph(s, work) && !work.energies &&
           !host_sums_motion(s, work);
}
