// The defaults for a GPU were found on NVIDIA's, and another may differ. So a run uses what is left of its warm-up to
// change one setting at a time, and keeps each change that makes the steps faster. It never lengthens the warm-up.
//
// A challenger that wins is followed by the best setting once more, and must beat that time too, because a GPU speeds
// up as its clocks rise. All ranks go by rank 0's clock, so they all decide alike.
#include "core/memory.h"
#include "md/window.h"

// A trial's time is that of its fastest search interval. The first may compile kernels and grow buffers, and is short
// if the interval has changed. Brief intervals are noisy, so they get more.
enum { INTERVALS_PER_TRIAL = 2, BRIEF_INTERVALS_PER_TRIAL = 4 };
static const double brief_seconds = 0.015;

static const double least_gain = 0.02; // timings are no better than this

// Other blocks need other kernels, and the library's FFTs need a plan. The warm-up must have time for making them.
static const double building_seconds = 5;

// In the order in which they are tried. A move that wins is made again, up to its limit.
static const struct {
    GpuKnob knob;
    int direction, limit;
} moves[] = {{KNOB_QUEUES, 1, 1}, {KNOB_GRAPHS, 1, 1}, {KNOB_SEARCH, 1, 2}, {KNOB_SEARCH, -1, 2}, {KNOB_PRUNE, 1, 2},
             {KNOB_PRUNE, -1, 2}, {KNOB_ROWS, -1, 2},  {KNOB_ROWS, 1, 2},   {KNOB_BLOCKS, 1, 2},  {KNOB_FFTS, 1, 1}};

// ---- Settings ----

static bool can_choose_queues(const Simulation *s)
{
    return comm_size(s->ranks.working) == 1 && !s->options.serial;
}

// Where events are slow, a small system is held up by the host, and they cost it more than overlap gains.
static void choose_queues(Simulation *s, bool against_default)
{
    const bool by_default = device_info(s->device)->slow_events && system_atom_count(s->system) < 200000;
    Stream *local = s->streams.local;
    stream_wait(s->streams.mesh);
    stream_wait(local);
    s->setup.history.gpu.one_queue = by_default != against_default;
    s->streams = s->setup.history.gpu.one_queue ? (Streams){.local = local, local, local, local} : s->gpu_tuner.several;
    if (s->forces.pme)
        pme_move_to_stream(s->forces.pme, s->streams.mesh);
}

// The cost model's intervals go about as the square root of the costs, so a level doubles one.
static Machine machine_for(const Simulation *s, GpuSetting setting)
{
    Machine machine = s->setup.machine;
    machine.search_bias = 2 * setting.level[KNOB_SEARCH];
    machine.prune_bias = 2 * setting.level[KNOB_PRUNE];
    return machine;
}

// False if the lists would not fit.
static bool plan_for(Simulation *s, GpuSetting setting, Plan *plan)
{
    RunSetup *setup = &s->setup;
    const Machine present = setup->machine, wanted = machine_for(s, setting);
    *plan = setup->plan;
    if (wanted.search_bias == present.search_bias && wanted.prune_bias == present.prune_bias)
        return true;
    Conditions conditions = plan->conditions;
    conditions.box = s->box;
    Error error = {0};
    setup->machine = wanted;
    const bool made =
        comm_rank(s->ranks.working) > 0 || planning_make(s, &setup->history.trials[setup->history.kept_trial],
                                                         &conditions, setup->asked_interval, plan, &error);
    setup->machine = present;
    comm_broadcast(s->ranks.working, 0, plan, sizeof *plan);
    return comm_agree(s->ranks.working, made && planning_check_memory(s, plan, &error), &error);
}

static void apply(Simulation *s, GpuSetting setting, const Plan *plan)
{
    // Lists grow to a new interval as they did to the first, so that the outlook can judge the new radius.
    if (plan->search_interval != s->setup.plan.search_interval)
        s->outlook.lifetime = int_min(s->outlook.lifetime, (plan->search_interval + 2) / 3);
    s->setup.machine = machine_for(s, setting);
    s->setup.history.gpu.setting = setting;
    planning_apply(s, plan);
    if (can_choose_queues(s))
        choose_queues(s, setting.level[KNOB_QUEUES]);
    if (s->gpu_tuner.can_turn[KNOB_FFTS])
        pme_allow_fusion(s->forces.pme, s->system, !setting.level[KNOB_FFTS]);
    device_allow_graphs(s->device, !setting.level[KNOB_GRAPHS]);
    if (s->forces.nonbonded)
        nonbonded_set_shape(s->forces.nonbonded, (PairShape){setting.level[KNOB_ROWS], setting.level[KNOB_BLOCKS]});
}

// A setting whose lists no longer fit stays as it is, and the one in effect with it.
static void go_to(Simulation *s, GpuSetting setting)
{
    Plan plan;
    if (plan_for(s, setting, &plan))
        apply(s, setting, &plan);
}

// ---- Trials ----

static int intervals_per_trial(const GpuTuner *tuner)
{
    return tuner->best_seconds * tuner->search_interval < brief_seconds ? BRIEF_INTERVALS_PER_TRIAL
                                                                        : INTERVALS_PER_TRIAL;
}

// Begins the next trial that changes anything and that, with its check and the way back, fits in `room` steps.
static void challenge(Simulation *s, double room)
{
    GpuTuner *tuner = &s->gpu_tuner;
    for (; tuner->move < LENGTH(moves); tuner->move++) {
        const GpuKnob knob = moves[tuner->move].knob;
        const int direction = moves[tuner->move].direction, done = tuner->best.level[knob] * direction;
        tuner->challenger = tuner->best;
        tuner->challenger.level[knob] += direction;
        const bool builds = knob == KNOB_BLOCKS || knob == KNOB_FFTS;
        Plan plan;
        if (done < 0 || done == moves[tuner->move].limit || !tuner->can_turn[knob] ||
            (builds && room * tuner->best_seconds < building_seconds) || !plan_for(s, tuner->challenger, &plan))
            continue;
        const bool same = (knob == KNOB_SEARCH || knob == KNOB_PRUNE) &&
                          plan.search_interval == tuner->search_interval &&
                          plan.prune_interval == tuner->prune_interval;
        if (!same &&
            room >= (2 * intervals_per_trial(tuner) + 1) * int_max(plan.search_interval, tuner->search_interval)) {
            apply(s, tuner->challenger, &plan);
            tuner->phase = TIMING_CHALLENGER;
            return;
        }
    }
    go_to(s, tuner->best);
    tuner->busy = false;
}

static void note_best(Simulation *s, double seconds)
{
    GpuTuner *tuner = &s->gpu_tuner;
    tuner->best = s->setup.history.gpu.setting;
    tuner->best_seconds = seconds;
    tuner->search_interval = s->setup.plan.search_interval;
    tuner->prune_interval = s->setup.plan.prune_interval;
}

// Takes the time of a step in the trial that has just ended.
static void conclude(Simulation *s, double seconds, double room)
{
    GpuTuner *tuner = &s->gpu_tuner;
    if (tuner->phase == TIMING_CHALLENGER) {
        s->setup.history.gpu.trials++;
        tuner->challenger_seconds = seconds;
        if (seconds < (1 - least_gain) * tuner->best_seconds) {
            go_to(s, tuner->best);
            tuner->phase = TIMING_BEST_AGAIN;
            return;
        }
        tuner->move++;
    } else if (tuner->phase == TIMING_BEST_AGAIN && tuner->challenger_seconds < (1 - least_gain) * seconds) {
        go_to(s, tuner->challenger);
        note_best(s, tuner->challenger_seconds);
    } else if (tuner->phase == TIMING_BEST_AGAIN) {
        tuner->best_seconds = fmin(tuner->best_seconds, seconds);
        tuner->move++;
    }
    challenge(s, room);
}

// The steps that are left of the warm-up, which may also end by the clock.
static double room_left(const Simulation *s, double elapsed)
{
    const double step_seconds = fmax(s->gpu_tuner.best_seconds, 1e-9);
    return fmin(window_warm_up_steps(s) - (double)s->outlook.steps,
                (window_warm_up_seconds(&s->options) - elapsed) / step_seconds);
}

void gpu_tuning_set_up(Simulation *s)
{
    GpuTuner *tuner = &s->gpu_tuner;
    *tuner = (GpuTuner){.several = s->streams, .start_time = clock_seconds()};
    if (can_choose_queues(s))
        choose_queues(s, false);
    for (int knob = 0; knob < GPU_KNOBS; knob++)
        tuner->can_turn[knob] = true;
    tuner->can_turn[KNOB_QUEUES] = can_choose_queues(s);
    tuner->can_turn[KNOB_FFTS] = comm_size(s->ranks.working) == 1 && s->forces.pme && pme_is_fused(s->forces.pme);
    tuner->can_turn[KNOB_GRAPHS] = device_allow_graphs(s->device, true);
    // The lists take about two intervals to reach their length.
    const int needed = (2 + INTERVALS_PER_TRIAL + 2 * INTERVALS_PER_TRIAL + 1) * s->setup.plan.search_interval;
    tuner->busy = s->options.tune_gpu && !settings_minimise(&s->system->settings) && device_info(s->device)->gpu &&
                  room_left(s, 0) >= needed;
    comm_broadcast(s->ranks.working, 0, tuner->can_turn, sizeof tuner->can_turn);
    comm_broadcast(s->ranks.working, 0, &tuner->busy, sizeof tuner->busy);
    s->setup.history.gpu.enabled = tuner->busy;
}

void gpu_tuning_review(Simulation *s, int steps)
{
    GpuTuner *tuner = &s->gpu_tuner;
    if (!tuner->busy)
        return;
    double times[2] = {clock_seconds() - tuner->start_time};
    times[1] = (times[0] - tuner->last_search) / steps; // with the search that came before those steps
    comm_broadcast(s->ranks.working, 0, times, sizeof times);
    tuner->last_search = times[0];
    const double room = room_left(s, times[0]);
    const bool late = room < 2 * int_max(s->setup.plan.search_interval, tuner->search_interval);

    // Times compare only under one plan for the system, and on one mesh.
    if (late || !s->outlook.settled || !s->tuner.over || tuner->plan_changes != s->setup.history.plan_changes) {
        if (tuner->phase == TIMING_CHALLENGER)
            go_to(s, tuner->best);
        tuner->plan_changes = s->setup.history.plan_changes;
        tuner->phase = TIMING_BEST;
        tuner->intervals = -1; // the next is still disturbed
        tuner->busy = !late;
        return;
    }
    tuner->seconds = tuner->intervals <= 0 ? times[1] : fmin(tuner->seconds, times[1]);
    if (tuner->phase == TIMING_BEST && tuner->intervals > 0)
        note_best(s, tuner->seconds);
    if (++tuner->intervals >= intervals_per_trial(tuner)) {
        tuner->intervals = 0;
        conclude(s, tuner->seconds, room);
    }
}
