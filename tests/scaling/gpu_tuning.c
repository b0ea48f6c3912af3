// The tuning of a GPU's settings, on a CPU that passes for one. The linker gives the program a clock on which a step
// takes longer the further the settings are from those that the test prefers.
#include <stdlib.h>
#include <time.h>

#include "backends/backend.h"
#include "md/rank.h"
#include "support/crowd.h"

enum { OTHER_GPU, BRIEF_RUN, SPEEDS_UP, SHORT_WARM_UP, NOT_TUNED };

static const GpuSetting defaults = {{0}};
static const GpuSetting others = {{[KNOB_QUEUES] = 1, [KNOB_SEARCH] = -1, [KNOB_PRUNE] = 1, [KNOB_BLOCKS] = 2}};
static int64_t now; // in nanoseconds
static int scene;
static bool had_one_queue;
static RunSetup last;
static Plan untuned; // once the system has settled
static RunResult result;

WRAP(clock_gettime);
int wrapped_clock_gettime(clockid_t clock, struct timespec *time)
{
    WRAPPER_RAN(clock_gettime);
    now++;
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}

WRAP(step_advance);
void wrapped_step_advance(Simulation *s, StepWork work)
{
    WRAPPER_RAN(step_advance);
    real_step_advance(s, work);
    had_one_queue = s->streams.mesh == s->streams.local;
    const GpuTuning *gpu = &s->setup.history.gpu;
    if (gpu->trials == 0 && s->gpu_tuner.phase == TIMING_BEST)
        untuned = s->setup.plan;
    if (scene == SPEEDS_UP) { // just as the first challenger begins, which is really no better
        now += gpu->trials == 0 && s->gpu_tuner.phase == TIMING_BEST ? 150000 : 100000;
        return;
    }
    const int64_t unit = scene == BRIEF_RUN ? 200000 : 2000000;
    now += 10 * unit;
    for (int knob = 0; knob < GPU_KNOBS; knob++)
        now += unit * abs(gpu->setting.level[knob] - others.level[knob]);
}

// Only once it is open, so that the plan has the short intervals of a CPU.
static DeviceInfo as_a_gpu(int index, int threads)
{
    DeviceInfo info = cpu_backend.device_info(index, threads);
    info.gpu = threads > 0;
    return info;
}

static void work(int choice, const Comm *group)
{
    Backend backend = cpu_backend;
    backend.device_info = as_a_gpu;
    System *system =
        synthetic_system(&(Recipe){.box = box_rectangular(2.2), .contents = CONTENTS_WATER, .mesh_order = 4});
    RunOptions options = runs_options();
    options.placement.backend = &backend;
    options.placement.mesh_ranks = comm_size(group) > 1;
    options.tune_mesh = false;
    options.tune_gpu = choice != NOT_TUNED;
    options.reset_step = choice == SHORT_WARM_UP || choice == NOT_TUNED ? 730 : choice == SPEEDS_UP ? 2000 : 1500;
    options.steps = options.reset_step + 10;
    scene = choice;

    Error error;
    Simulation *simulation = simulation_create(system, &options, group, &error);
    if (!simulation)
        error_abort("%s", error.message);
    if (!simulation_run(simulation, NULL, &result, &error))
        error_abort("%s", error.message);
    last = *simulation_setup(simulation);
    simulation_destroy(simulation);
    system_destroy(system);
}

static void run(int choice, int ranks)
{
    crowd_call(work, choice, ranks);
    print_message("%d trials; search and prune intervals %d and %d, from %d and %d\n", last.history.gpu.trials,
                  last.plan.search_interval, last.plan.prune_interval, untuned.search_interval, untuned.prune_interval);
    assert_true(result.verdict.valid);
    assert_int_equal(result.window, WINDOW_ASKED);
}

static void another_gpu_gets_its_own_settings(void **state)
{
    for (int ranks = 1; ranks <= 3; ranks += 2) {
        GpuSetting wanted = others;
        wanted.level[KNOB_QUEUES] = ranks == 1;
        run(OTHER_GPU, ranks);
        assert_memory_equal(&last.history.gpu.setting, &wanted, sizeof wanted);
        assert_int_equal(had_one_queue, ranks == 1);
        assert_true(last.plan.search_interval < untuned.search_interval);
        assert_true(last.plan.prune_interval > untuned.prune_interval);
    }
}

// Its warm-up has as many steps, but they take four seconds.
static void a_brief_run_builds_no_other_kernels(void **state)
{
    GpuSetting wanted = others;
    wanted.level[KNOB_BLOCKS] = 0;
    run(BRIEF_RUN, 1);
    assert_memory_equal(&last.history.gpu.setting, &wanted, sizeof wanted);
}

static void a_gpu_that_speeds_up_does_not_fool_it(void **state)
{
    run(SPEEDS_UP, 1);
    assert_true(last.history.gpu.trials >= 5);
    assert_memory_equal(&last.history.gpu.setting, &defaults, sizeof defaults);
    assert_int_equal(last.plan.search_interval, untuned.search_interval);
    assert_false(had_one_queue);
}

// The warm-up is just long enough for tuning to begin. All nine trials take 800 to 950 steps, as rounding has it.
static void it_keeps_within_the_warm_up_and_can_be_turned_off(void **state)
{
    run(SHORT_WARM_UP, 1);
    assert_in_range(last.history.gpu.trials, 1, 8);
    run(NOT_TUNED, 1);
    assert_true(!last.history.gpu.enabled && last.history.gpu.trials == 0);
}

static int lead(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_gpu_gets_its_own_settings),
        cmocka_unit_test(a_brief_run_builds_no_other_kernels),
        cmocka_unit_test(a_gpu_that_speeds_up_does_not_fool_it),
        cmocka_unit_test(it_keeps_within_the_warm_up_and_can_be_turned_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(int argc, char **argv)
{
    return crowd_main(argc, argv, work, lead);
}
