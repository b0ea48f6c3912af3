// The layout of the log and of the progress line, to the character.
#include "output/log.h"

#include <stdlib.h>
#include <string.h>

#include "output/progress.h"
#include "support/testing.h"
#include "support/transports.h"

static FILE *file;
static char *text;
static size_t length, seen;

static int open_file(void **state)
{
    file = open_memstream(&text, &length);
    return !file;
}

static int close_file(void **state)
{
    fclose(file);
    free(text);
    return 0;
}

// What was written since the last call.
static const char *written(void)
{
    fflush(file);
    const char *news = text + seen;
    seen = length;
    return news;
}

static const System gas = {.settings = {.dt = 0.002, .coulomb = COULOMB_PME}, .tiles = {2, 1, 1}, .tile_atoms = 40500};

static void test_energy_block(void **state)
{
    Energies energies = {.step = 20, .time = 0.04};
    static const Term terms[] = {TERM_LJ,    TERM_COULOMB,   TERM_COULOMB_MESH, TERM_POTENTIAL, TERM_KINETIC,
                                 TERM_TOTAL, TERM_CONSERVED, TERM_TEMPERATURE,  TERM_PRESSURE};
    for (int n = 0; n < 9; n++)
        energies.term[terms[n]] = -1234.5678 * (n - 1);
    log_energies(file, &gas, &energies, TERM_COUNT - 1);
    assert_string_equal(written(), "           Step           Time\n"
                                   "             20        0.04000\n"
                                   "\n"
                                   "   Energies (kJ/mol)\n"
                                   "        LJ (SR)   Coulomb (SR)   Coul. recip.      Potential    Kinetic En.\n"
                                   "    1.23457e+03   -0.00000e+00   -1.23457e+03   -2.46914e+03   -3.70370e+03\n"
                                   "   Total Energy    Temperature Pressure (bar)\n"
                                   "   -4.93827e+03   -7.40741e+03   -8.64197e+03\n"
                                   "\n");
    log_energies(file, &gas, &energies, TERM_POTENTIAL);
    assert_non_null(strstr(written(), "Potential\n    1.23457e+03   -0.00000e+00   -1.23457e+03   -2.46914e+03\n\n"));
}

static void test_transport(void **state)
{
    RankPlace places[4] = {0};
    RunSetup setup = {.ranks = 4, .places = places, .transports = {.reason = "it must"}};
    setup.transports.pairs[STAGED] = 6;
    log_plan(file, &setup);
    assert_non_null(strstr(written(), "= staged\n   reason for the transport       = it must\n   staged in shared "
                                      "memory        = 0 of 6 pairs of ranks\n"));
    setup.transports = (TransportSummary){0};
    setup.transports.pairs[PEER] = 2;
    setup.transports.pairs[GPU_AWARE] = 4;
    log_plan(file, &setup);
    assert_non_null(strstr(written(), "= peer for 2 of 6 pairs of ranks, gpu-aware for 4\n"));
}

static void test_speed(void **state)
{
    const Speed speed = speed_of(&gas, &(RunResult){.timed_steps = 8000, .wall_seconds = 2, .core_seconds = 32});
    log_speed(file, &speed);
    assert_string_equal(written(), "\n"
                                   "               Core t (s)   Wall t (s)        (%)\n"
                                   "       Time:       32.000        2.000     1600.0\n"
                                   "                 (ns/day)    (hour/ns)    (ms/step)  (Matom*steps/s)\n"
                                   "Performance:      691.200        0.035        0.250          324.000\n");
}

static void test_timings(void **state)
{
    const RankTimings ranks[] = {{.host_rows = 3, .host = {{"Search", 10, 0.5}, {"Unused", 0, 0}, {"Wait", 1000, 1.5}}},
                                 {.device_rows = 1, .device = {{"FFT", 2000, 0.25}}}};
    const RunResult result = {.timed_steps = 1000, .wall_seconds = 2, .reset_step = 1000, .ranks = ranks};
    log_timings(file, &(RunSetup){.places = (RankPlace[2]){[1].role = ROLE_MESH}, .division.mesh_ranks = 1}, &result,
                true);
    const char *table = written();
    assert_non_null(strstr(table, " 10       0.500       500.0     50000.0    25.0\n"));
    assert_non_null(strstr(table, " 2.000      2000.0               100.0\n"));
    assert_non_null(strstr(strstr(table, "PME rank, device"), " 2000       0.250       250.0       125.0    12.5\n"));
    assert_null(strstr(table, "Unused"));
    assert_null(strstr(table, "Note:"));
}

static void test_adjustments(void **state)
{
    log_adjustments(file, &(RunSetup){0});
    assert_string_equal(written(), "");
    log_adjustments(file, &(RunSetup){.balancing = true,
                                      .history.balance = {5, 3, 0.52, 0.04},
                                      .history.trial_count = 2,
                                      .history.kept_trial = 1,
                                      .history.trials = {{{48, 48, 48}, 0.9, 0.002}, {{40, 40, 40}, 1.08, 0.0015}}});
    const char *lines = written();
    assert_true(strstr(lines, "52.0% at first, 4.0% at last") && strstr(lines, "at 3 of its 5"));
    assert_non_null(strstr(lines, " 0.900      2.000\n    40 x   40 x   40          1.080      1.500  kept\n"));
}

static void test_run_of_no_steps(void **state)
{
    const RunResult result = {.reset_step = -1, .mean_frames = 1};
    const Speed speed = speed_of(&gas, &result);
    log_averages(file, &gas, &result);
    log_timings(file, &(RunSetup){0}, &result, true);
    log_speed(file, &speed);
    const char *end = written();
    assert_true(strstr(end, "Time:") && strstr(end, "before its timers were to be reset"));
    assert_false(strstr(end, "nan") || strstr(end, "inf") || strstr(end, "Performance:") || strstr(end, "drift"));
}

static void test_command_line_can_be_pasted(void **state)
{
    log_header(file, 3, (char *[]){"./halyard", "-s", "it's here.tpr"});
    assert_non_null(strstr(written(), "\n  ./halyard -s 'it'\\''s here.tpr'\n"));
}

static const char *update(Progress *progress, int64_t steps_done, double now)
{
    progress_update(progress, steps_done, now);
    return written();
}

static void test_progress_in_place(void **state)
{
    Progress progress = progress_begin(file, PROGRESS_IN_PLACE, 100, 0, 50);
    assert_string_equal(update(&progress, 0, 51), "");
    assert_string_equal(update(&progress, 10, 60), "\rstep 10 of 100 (10%), 1 min 30 s left");
    assert_string_equal(update(&progress, 11, 60.1), "");
    assert_string_equal(update(&progress, 80, 70), "\rstep 80 of 100 (80%), 5 s left       ");
    progress_end(&progress);
    assert_string_equal(written(), "\r                              \r");
}

static void test_progress_in_a_batch_log(void **state)
{
    Progress progress = progress_begin(file, PROGRESS_LINES, -1, 0, 0);
    assert_string_equal(update(&progress, 5, 29), "");
    assert_string_equal(update(&progress, 7, 4000), "step 7, 1 h 6 min so far, until stopped\n");
    assert_string_equal(update(&progress, 8, 7000), "");
    progress_end(&progress);
    assert_string_equal(written(), "");

    progress = progress_begin(file, PROGRESS_LINES, 1000, 60, 0); // the time limit comes first
    assert_string_equal(update(&progress, 10, 40), "step 10 of 1000 (1%), 20 s left\n");
    progress.interval = 100; // -stepout
    assert_string_equal(update(&progress, 99, 1e4), "");
    assert_string_equal(update(&progress, 120, 41), "step 120 of 1000 (12%), 19 s left\n");
    assert_string_equal(update(&progress, 199, 42), "");
    progress = progress_begin(file, PROGRESS_NONE, 1000, 0, 0);
    assert_string_equal(update(&progress, 10, 1e6), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_energy_block),
                                       cmocka_unit_test(test_transport),
                                       cmocka_unit_test(test_speed),
                                       cmocka_unit_test(test_timings),
                                       cmocka_unit_test(test_adjustments),
                                       cmocka_unit_test(test_run_of_no_steps),
                                       cmocka_unit_test(test_command_line_can_be_pasted),
                                       cmocka_unit_test(test_progress_in_place),
                                       cmocka_unit_test(test_progress_in_a_batch_log)};
    return cmocka_run_group_tests(tests, open_file, close_file);
}
