// The loop over steps. Every working rank runs it, and derives from the step's number what the step does, so the PME
// rank needs no orders.
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "md/rank.h"

static volatile sig_atomic_t stop_requested;

void simulation_request_stop(void)
{
    stop_requested = 1;
}

typedef struct {
    Simulation *simulation;
    const Observer *observer;
    RunResult *result;
    double start_time, window_start;
    int64_t window_first_step; // counted from the run's first step, like `done` below
} Run;

// Starts the timed window, with every device idle.
static void open_window(Run *run, int64_t done)
{
    Simulation *simulation = run->simulation;
    stream_wait(simulation->local);
    device_reset_timings(simulation->device);
    comm_sum(simulation->working, &(double){0}, 1); // a barrier
    memset(simulation->stage_seconds, 0, sizeof simulation->stage_seconds);
    memset(simulation->stage_laps, 0, sizeof simulation->stage_laps);
    run->window_start = simulation->lap_start = clock_seconds();
    run->window_first_step = done;
}

static RankTimings rank_timings(Simulation *simulation)
{
    static const char *const names[STAGE_COUNT] = {
        [STAGE_SEARCH] = "Domains and pair search",
        [STAGE_WORK] = "Running or queueing kernels",
        [STAGE_HALO] = "Halo exchange",
        [STAGE_MESH_TRAFFIC] = "PP-PME exchange",
        [STAGE_DEVICE_WAIT] = "Waiting for the device",
        [STAGE_COUPLING] = "Coupling",
        [STAGE_ENERGIES] = "Energies and output",
    };
    RankTimings timings = {.device_bytes = device_memory_used(simulation->device)};
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        if (simulation->stage_laps[stage] == 0)
            continue;
        Timing *row = &timings.host[timings.host_rows++];
        *row = (Timing){.calls = simulation->stage_laps[stage], .seconds = simulation->stage_seconds[stage]};
        snprintf(row->name, sizeof row->name, "%s", names[stage]);
    }
    timings.device_rows = device_timings(simulation->device, timings.device, MAX_TIMINGS);
    return timings;
}

// The last step is an energy step, so all devices are idle and all ranks have just met.
static void close_window(const Run *run)
{
    Simulation *simulation = run->simulation;
    RunResult *result = run->result;
    result->timed_steps = result->steps_done + 1 - run->window_first_step;
    result->wall_seconds = simulation->lap_start - run->window_start;
    for (int r = 0; r < comm_size(simulation->working); r++)
        result->core_seconds += result->wall_seconds * simulation->plan.places[r].threads;
    result->domain_rank = rank_timings(simulation);
    if (simulation->plan.mesh_ranks > 0) {
        result->mesh_rank = result->domain_rank;
        comm_broadcast(simulation->working, simulation->plan.domain_ranks, &result->mesh_rank,
                       sizeof result->mesh_rank);
    }
}

static int own_votes(const Run *run)
{
    const RunOptions *options = &run->simulation->options;
    // Stop at 99% of the limit, to leave time for the output.
    const double share =
        options->max_hours > 0 ? (clock_seconds() - run->start_time) / (0.99 * 3600 * options->max_hours) : 0;
    return (stop_requested ? VOTE_SIGNAL : 0) | (share >= 1 ? VOTE_TIME_LIMIT : 0) |
           (share >= 0.5 && options->reset_halfway ? VOTE_RESET : 0);
}

static bool reset_is_due(const Run *run, int64_t done, int votes)
{
    const Simulation *simulation = run->simulation;
    if (simulation->options.reset_step >= 0)
        return done == simulation->options.reset_step;
    const bool halfway = simulation->plan.steps > 0 && done == simulation->plan.steps / 2;
    return simulation->options.reset_halfway && run->result->reset_step < 0 && (halfway || votes == VOTE_RESET);
}

static void add_to_mean(RunResult *result, const Energies *energies)
{
    const double weight = 1.0 / (double)++result->mean_frames;
    for (int t = 0; t < TERM_COUNT; t++)
        result->mean.term[t] += weight * (energies->term[t] - result->mean.term[t]);
    for (int n = 0; n < 9; n++)
        result->mean.virial[n / 3][n % 3] +=
            weight * (energies->virial[n / 3][n % 3] - result->mean.virial[n / 3][n % 3]);
}

static bool take_energies(const Run *run, int64_t step, bool logged, Error *error)
{
    const Settings *settings = &run->simulation->system->settings;
    RunResult *result = run->result;
    if (!observables_collect(run->simulation, step, &result->last, error))
        return false;
    if (step == settings->first_step)
        result->first = result->last;
    if (step_is_due(step, settings->energy_interval))
        add_to_mean(result, &result->last);
    if (logged && run->observer->energies)
        run->observer->energies(run->observer->context, &result->last);
    lap(run->simulation, STAGE_ENERGIES);
    return true;
}

static bool search(const Run *run, int64_t done, int *votes, Error *error)
{
    Simulation *simulation = run->simulation;
    stream_wait(simulation->local);
    lap(simulation, STAGE_DEVICE_WAIT);
    if (run->observer->progress)
        run->observer->progress(run->observer->context, done);
    *votes = own_votes(run);
    const bool ok = search_everything(simulation, simulation->system->settings.first_step + done, votes, error);
    lap(simulation, STAGE_SEARCH);
    return ok;
}

static bool run_steps(Run *run, Error *error)
{
    Simulation *simulation = run->simulation;
    const Settings *settings = &simulation->system->settings;
    RunResult *result = run->result;
    // Constraining and placing the sites may move atoms far, so the lists of the first step are made afterwards.
    int votes = 0;
    if (!search_everything(simulation, settings->first_step, &votes, error))
        return false;
    if (simulation->update) {
        update_start_positions(simulation->update);
        sites_place(simulation->sites);
        update_start_velocities(simulation->update);
    }
    open_window(run, 0);

    for (int64_t done = 0;; done++) {
        const int64_t step = settings->first_step + done;
        votes = 0;
        if (done % simulation->plan.search_interval == 0 && !search(run, done, &votes, error))
            return false;
        if (reset_is_due(run, done, votes)) {
            open_window(run, done);
            result->reset_step = step;
        }
        const bool last = done == simulation->plan.steps || votes & (VOTE_SIGNAL | VOTE_TIME_LIMIT);
        const bool logged = done == 0 || last || step_is_due(step, settings->log_interval);
        const bool energies = logged || step_is_due(step, settings->energy_interval);

        step_advance(simulation, step, energies || barostat_measures(settings, step), last);
        if (energies && !take_energies(run, step, logged, error))
            return false;
        if (last) {
            result->steps_done = done;
            result->box = simulation->box;
            result->stop = done == simulation->plan.steps ? STOP_STEPS_DONE
                           : votes & VOTE_SIGNAL          ? STOP_SIGNAL
                                                          : STOP_TIME_LIMIT;
            return true;
        }
        step_finish(simulation, step);
    }
}

static void summarise(const System *system, RunResult *result)
{
    if (result->mean_frames == 0) {
        add_to_mean(result, &result->first);
        add_to_mean(result, &result->last);
    }
    if (result->steps_done > 0)
        result->drift = (result->last.term[TERM_CONSERVED] - result->first.term[TERM_CONSERVED]) /
                        ((double)result->steps_done * system->settings.dt * system_atom_count(system));
}

bool simulation_run(Simulation *simulation, const Observer *observer, RunResult *result, Error *error)
{
    static const Observer nobody = {0};
    *result = (RunResult){.reset_step = -1};
    Run run = {
        simulation, observer && comm_rank(simulation->world) == 0 ? observer : &nobody, result, clock_seconds(), 0, 0};
    const bool ok = simulation->role == ROLE_IDLE || run_steps(&run, error);
    if (ok && simulation->role != ROLE_IDLE) {
        close_window(&run);
        summarise(simulation->system, result);
    }
    stop_requested = 0;
    comm_rest(simulation->world);
    return comm_agree(simulation->world, ok, error);
}
