// The loop over steps. Every working rank runs it, and derives from the step's number what the step does, so the PME
// rank needs no orders.
#include <signal.h>

#include "md/window.h"

static volatile sig_atomic_t stop_requested;

void simulation_request_stop(void)
{
    stop_requested = 1;
}

// What any rank may ask of all at a search, as bits.
enum { VOTE_TIME_LIMIT = 1, VOTE_SIGNAL = 2, VOTE_HURRY = 4, VOTE_RESET = 8 };

// Steps are counted from the run's first.
typedef struct {
    Simulation *simulation;
    const Observer *observer;
    RunResult *result;
    Window window;
    Box earlier_box; // of the last step but one
    double start_time, search_time;
    int64_t next_search, last_step; // the last step is -1 until it is known
    int64_t list_end;               // the last step of the present lists
    int64_t reset_due;              // the step at which a reset of the timers fell due, or -1
} Run;

static int own_votes(Run *run)
{
    const RunOptions *options = &run->simulation->options;
    const double now = clock_seconds(), elapsed = now - run->start_time, lifetime = now - run->search_time;
    run->search_time = now;
    // Stop at 99% of the limit, to leave time for the output. The lists that are about to be made are used up first.
    const double limit = options->max_hours > 0 ? 0.99 * 3600 * options->max_hours : INFINITY, longest_warm_up = 10;
    const double reset = options->reset_halfway ? limit / 2 : fmin(limit / 10, longest_warm_up);
    return (stop_requested ? VOTE_SIGNAL | VOTE_HURRY : 0) | (elapsed + lifetime >= limit ? VOTE_TIME_LIMIT : 0) |
           (elapsed >= limit ? VOTE_HURRY : 0) | (elapsed >= reset ? VOTE_RESET : 0);
}

// The verdict should see the lists at their oldest, so the last search comes one lifetime before the end. That makes
// no more searches than an even schedule. A run in a hurry makes just one more step.
static void schedule(Run *run, int64_t done, int votes)
{
    const int interval = run->simulation->outlook.lifetime;
    const int64_t stop = done + (votes & VOTE_HURRY ? 1 : int_max(interval - 1, 1));
    if (votes & (VOTE_SIGNAL | VOTE_TIME_LIMIT) && (run->last_step < 0 || stop < run->last_step)) {
        run->last_step = stop;
        run->result->stop = votes & VOTE_SIGNAL ? STOP_SIGNAL : STOP_TIME_LIMIT;
    }
    const int64_t last_search = run->last_step - (interval - 1);
    run->next_search = done < last_search && last_search < done + interval ? last_search : done + interval;
    run->list_end = run->last_step >= 0 && run->last_step < run->next_search ? run->last_step : run->next_search - 1;
    if (run->simulation->nonbonded)
        nonbonded_set_lifetime(run->simulation->nonbonded, (int)(run->list_end + 1 - done));
}

// Opens the timed window anew if its time has come. Warm-up is a tenth of the run, unless the ranks vote for less.
static void reset_if_due(Run *run, int64_t done, bool searched, int votes)
{
    const Simulation *simulation = run->simulation;
    const RunOptions *options = &simulation->options;
    const int64_t steps = simulation->plan.steps;
    const bool asked = options->reset_step >= 0 || options->reset_halfway, voted = votes == VOTE_RESET;
    bool due = done > 0 && searched && simulation->outlook.settled && (voted || (steps > 0 && done >= steps / 10)) &&
               (run->last_step < 0 || run->next_search <= run->last_step);
    if (asked)
        due = options->reset_step >= 0 ? done == options->reset_step : voted || (steps > 0 && done == steps / 2);
    if (due && run->reset_due < 0)
        run->reset_due = done;
    if (run->result->reset_step >= 0 || !(asked ? run->reset_due >= 0 : due) || !tuning_is_over(simulation))
        return;
    window_open(&run->window, done);
    run->result->reset_step = simulation->system->settings.first_step + done;
    run->result->window = !asked ? WINDOW_AUTOMATIC : done == run->reset_due ? WINDOW_ASKED : WINDOW_PUT_OFF;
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

static bool search(Run *run, int64_t done, int *votes, Error *error)
{
    Simulation *simulation = run->simulation;
    stream_wait(simulation->local);
    lap(simulation, STAGE_DEVICE_WAIT);
    window_note_search(&run->window, done);
    if (run->observer->progress)
        run->observer->progress(run->observer->context, done);
    *votes = own_votes(run);
    const int64_t step = simulation->system->settings.first_step + done;
    const Plan old = simulation->plan.current;
    const int changes = simulation->plan.changes;
    const bool ok = search_everything(simulation, step, votes, error);
    if (ok && simulation->plan.changes > changes && run->observer->new_plan)
        run->observer->new_plan(run->observer->context, step, &old);
    lap(simulation, STAGE_SEARCH);
    schedule(run, done, *votes);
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
    window_open(&run->window, 0);
    run->search_time = clock_seconds();

    for (int64_t done = 0;; done++) {
        const int64_t step = settings->first_step + done;
        votes = 0;
        const bool searching = done == run->next_search;
        if (searching && !search(run, done, &votes, error))
            return false;
        reset_if_due(run, done, searching, votes);
        const bool last = done == run->last_step;
        const bool logged = done == 0 || last || step_is_due(step, settings->log_interval);
        const bool energies = logged || step_is_due(step, settings->energy_interval);

        if (done == run->list_end && !searching)
            checks_audit(simulation, AUDIT_INNER);
        step_advance(simulation, step, energies || barostat_measures(settings, step), last);
        if (energies && !take_energies(run, step, logged, error))
            return false;
        if (last) {
            result->steps_done = done;
            result->box = simulation->box;
            return true;
        }
        if (done == run->list_end && simulation->survey)
            survey_measure(simulation->survey);
        if (simulation->barostat && done + 1 == run->last_step)
            barostat_read(simulation->barostat, &run->earlier_box);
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

static bool run_and_judge(Simulation *simulation, const Observer *observer, RunResult *result, Error *error)
{
    Run run = {simulation,
               observer,
               result,
               .earlier_box = simulation->box,
               .start_time = clock_seconds(),
               .last_step = simulation->plan.steps,
               .reset_due = -1};
    run.window = window_create(simulation);
    const bool ok = run_steps(&run, error);
    if (ok) {
        window_close(&run.window, result);
        transport_review(simulation->device, simulation->working, &simulation->plan.transports);
        summarise(simulation->system, result);
        result->verdict = checks_judge(simulation, result, &run.earlier_box);
    }
    window_free(&run.window);
    return ok;
}

bool simulation_run(Simulation *simulation, const Observer *observer, RunResult *result, Error *error)
{
    static const Observer nobody = {0};
    *result = (RunResult){.reset_step = -1};
    if (!observer || comm_rank(simulation->world) > 0)
        observer = &nobody;
    const bool ok = simulation->role == ROLE_IDLE || run_and_judge(simulation, observer, result, error);
    stop_requested = 0;
    comm_rest(simulation->world);
    return comm_agree(simulation->world, ok, error);
}
