// When a run searches, and which of its steps are timed.
#include "md/rank.h"
#include "support/systems.h"
#include "support/testing.h"
#include "support/wrap.h"

// The first lists serve 1, 3 and 9 steps.
enum { INTERVAL = 10, SETTLED = 13 };

static int64_t tuning_end, last_search;
static int searches;

// Tuning seems to last until the first search from `tuning_end` on.
WRAP(search_everything);
bool wrapped_search_everything(Simulation *simulation, int64_t step, int *votes, Error *error)
{
    WRAPPER_RAN(search_everything);
    simulation->tuner.over = true;
    const bool ok = real_search_everything(simulation, step, votes, error);
    simulation->tuner.over = step >= tuning_end;
    last_search = step;
    searches++;
    return ok;
}

static RunOptions options_for(int steps)
{
    RunOptions options = run_options_default();
    options.placement.backend = backend_named("cpu");
    options.placement.threads = 1;
    options.steps = steps;
    options.search_interval = INTERVAL;
    return options;
}

static RunResult run(RunOptions options, int64_t tuned_at)
{
    System *system = synthetic_system(&(Recipe){.box = box_rectangular(2.2), .contents = CONTENTS_ARGON});
    tuning_end = tuned_at;
    searches = -1; // one comes before the first step's
    Error error;
    RunResult result;
    Simulation *simulation = simulation_create(system, &options, NULL, &error);
    assert_non_null(simulation);
    assert_true(simulation_run(simulation, NULL, &result, &error));
    assert_true(result.ranks[0].host_bytes > result.ranks[0].device_bytes / 8 && result.ranks[0].device_bytes > 0);
    simulation_destroy(simulation);
    system_destroy(system);
    return result;
}

static void assert_window(RunResult result, WindowStart start, int64_t reset_step)
{
    assert_int_equal(result.window, start);
    assert_int_equal(result.reset_step, reset_step);
    assert_int_equal(result.timed_steps, result.steps_done + 1 - (reset_step > 0 ? reset_step : 0));
}

static void the_last_step_has_the_oldest_lists_at_no_cost(void **state)
{
    (void)state;
    for (int steps = SETTLED + INTERVAL - 1; steps <= SETTLED + 3 * INTERVAL; steps++) {
        assert_int_equal(run(options_for(steps), 0).steps_done, steps);
        assert_int_equal(last_search, steps - (INTERVAL - 1));
        assert_int_equal(searches, 3 + (steps - SETTLED) / INTERVAL + 1);
    }
    RunOptions options = options_for(-1);
    options.max_hours = 1e-12;
    const RunResult result = run(options, 0);
    assert_int_equal(result.stop, STOP_TIME_LIMIT);
    assert_int_equal(result.steps_done, 1); // it was overdue
}

static void the_window_opens_after_warm_up_and_tuning(void **state)
{
    (void)state;
    assert_window(run(options_for(15), 0), WINDOW_WHOLE_RUN, -1);
    assert_window(run(options_for(250), 65), WINDOW_AUTOMATIC, 73);
    assert_window(run(options_for(250), 1000), WINDOW_WHOLE_RUN, -1);
    const RunResult result = run(options_for(250), 0);
    assert_window(result, WINDOW_AUTOMATIC, 33);

    const StepSpread spread = result.spread;
    assert_int_equal(spread.samples, 19); // between the searches at 43 and 233
    assert_true(0 < spread.least && spread.least <= spread.low && spread.low <= spread.median);
    assert_true(spread.median <= spread.high && spread.high <= spread.most);
    assert_true(spread.least * spread.samples * INTERVAL < result.wall_seconds);
}

static void a_reset_that_is_asked_for_waits_for_tuning(void **state)
{
    (void)state;
    RunOptions options = options_for(90);
    options.reset_halfway = true;
    assert_window(run(options, 40), WINDOW_ASKED, 45);
    assert_window(run(options, 55), WINDOW_PUT_OFF, 63);
    options = options_for(90);
    options.reset_step = 3;
    assert_window(run(options, 0), WINDOW_ASKED, 3);
    assert_window(run(options, 15), WINDOW_PUT_OFF, 23);
    options.reset_step = 91;
    assert_window(run(options, 0), WINDOW_WHOLE_RUN, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_step_has_the_oldest_lists_at_no_cost),
        cmocka_unit_test(the_window_opens_after_warm_up_and_tuning),
        cmocka_unit_test(a_reset_that_is_asked_for_waits_for_tuning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
