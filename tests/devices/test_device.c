// What backends/device.h and backends/kernel.h promise, on the back end that the command line names.
#include <complex.h>

#include "core/memory.h"
#include "devices/counting.h"
#include "devices/death.h"
#include "devices/probes.h"
#include "devices/timings.h"

enum { COUNT = 1000 };

static Device *device;
static Stream *stream;

static int open_device(void **state)
{
    (void)state;
    Error error;
    creations_left = -1;
    device = device_open(&counting, 0, 2, &error);
    if (!device)
        fail_msg("%s", error.message);
    stream = device_stream(device, "main", false);
    return 0;
}

static int close_device(void **state)
{
    (void)state;
    device_close(device);
    assert_int_equal(live_objects, 0);
    return 0;
}

static float *ramp_table(void)
{
    float ramp[COUNT];
    for (int i = 0; i < COUNT; i++)
        ramp[i] = (float)i;
    return DEVICE_TABLE(device, ramp, COUNT);
}

static void assert_ramp(const float *buffer, int factor, int offset)
{
    float values[COUNT];
    stream_read(stream, values, buffer, 0, sizeof values);
    for (int i = 0; i < COUNT; i++)
        assert_near(values[i], factor * i + offset, 0);
}

static void copies_keep_to_their_range(void **state)
{
    (void)state;
    unsigned char *buffer = NULL, *pinned = NULL, host[8];
    DEVICE_RESERVE(device, buffer, 8);
    PINNED_RESERVE(device, pinned, 8);
    memcpy(pinned, "ab......", 8);
    stream_fill(stream, buffer, 'x', 8);
    stream_fill(stream, buffer, 'y', 1);
    stream_upload(stream, buffer, 2, pinned, 2);
    stream_write(stream, buffer, 5, "cd", 2);
    stream_upload(stream, NULL, 0, NULL, 0);
    stream_download(stream, pinned + 4, buffer, 3, 3);
    stream_read(stream, host, buffer, 0, 8);
    assert_memory_equal(host, "yxabxcdx", 8);
    assert_memory_equal(pinned, "ab..bxc.", 8);
}

static void buffers_grow_with_room_to_spare(void **state)
{
    (void)state;
    float *buffer = NULL;
    assert_non_null(DEVICE_RESERVE(device, buffer, 0));
    const float *first = DEVICE_RESERVE(device, buffer, COUNT);
    assert_ptr_equal(DEVICE_RESERVE(device, buffer, 1), first);
    assert_ptr_equal(DEVICE_EXTEND(device, buffer, COUNT + COUNT / 6), first);

    // Growth must wait for this, though it is on a stream of its own.
    Kernel *kernel = device_kernel(device, &scale_code, &(ScaleFlavour){2, -1}, "scale");
    stream_launch(device_stream(device, "other", true), kernel, COUNT, &(ScaleArgs){buffer, ramp_table(), COUNT});
    const int before = live_objects;
    assert_ptr_not_equal(DEVICE_EXTEND(device, buffer, 2 * COUNT), first);
    assert_int_equal(live_objects, before);
    assert_ramp(buffer, 2, -1);
}

static void every_buffer_keeps_its_own_size(void **state)
{
    (void)state;
    char *buffers[600] = {0};
    for (int i = 0; i < LENGTH(buffers); i++)
        DEVICE_RESERVE(device, buffers[i], 10 + i);
    for (int i = 0; i < LENGTH(buffers); i += 2)
        DEVICE_RESERVE(device, buffers[i], 20 + 2 * i);
    creations_left = 0;
    for (int i = 0; i < LENGTH(buffers); i++)
        assert_ptr_equal(device_reserve(device, buffers[i], (size_t)(10 + i) * (i % 2 ? 1 : 2), false), buffers[i]);
}

// Some are made in the gaps that others have left, and together they are more than OpenCL's pool holds.
static void buffers_do_not_overlap(void **state)
{
    (void)state;
    unsigned char *buffers[72] = {0};
    size_t bytes[LENGTH(buffers)];
    for (int round = 1; round <= 3; round++)
        for (int i = 0; i < LENGTH(buffers); i += round) {
            device_release(device, buffers[i]);
            bytes[i] = 1 + (size_t)(i * round % 7) * 600001;
            buffers[i] = device_reserve(device, NULL, bytes[i], false);
            stream_fill(stream, buffers[i], (unsigned char)(i + 1), bytes[i]);
        }
    for (int i = 0; i < LENGTH(buffers); i++) {
        unsigned char *got = stream_read_new(stream, buffers[i], (int)bytes[i], 1);
        assert_int_equal(got[0], i + 1);
        assert_memory_equal(got, got + 1, bytes[i] - 1);
        free(got);
    }
}

static void events_order_streams(void **state)
{
    (void)state;
    Stream *other = device_stream(device, "other", true);
    Event *there = device_event(device, "there"), *back = device_event(device, "back");
    Kernel *add_one = device_kernel(device, &scale_code, &(ScaleFlavour){1, 1}, "add");
    Kernel *negate = device_kernel(device, &scale_code, &(ScaleFlavour){-1, 0}, "negate");
    float *values = ramp_table();
    const ScaleArgs args = {values, values, COUNT};
    for (int round = 0; round < 3; round++) {
        stream_await(stream, back); // not yet signalled in the first round
        stream_launch(stream, add_one, COUNT, &args);
        stream_signal(stream, there);
        stream_await(other, there);
        stream_launch(other, negate, COUNT, &args);
        stream_signal(other, back);
    }
    stream_await(stream, back);
    assert_ramp(values, -1, -1);
}

static void wait_for(void *waited)
{
    stream_wait(waited);
}

static void the_first_failure_sticks(void **state)
{
    (void)state;
    Error error;
    assert_true(device_check(device, &error));
    creations_left = 0;
    assert_null(device_reserve(device, NULL, 1000000, false));

    const int before = live_objects;
    assert_null(device_kernel(device, &scale_code, NULL, "lacks a flavour"));
    assert_null(device_fft(device, FFT_VOLUME, (int[]){4, 4, 4}, "fft"));
    assert_null(device_event(device, "event"));
    assert_null(ramp_table());
    memset(device_reserve_pinned(device, NULL, 100), 0, 100);
    Stream *late = device_stream(device, "late", false);
    stream_launch(late, NULL, COUNT, NULL);
    stream_fft_forward(late, NULL, NULL, NULL);
    stream_signal(late, NULL);
    assert_int_equal(live_objects, before);

    assert_false(device_check(device, &error));
    assert_int_equal(error.status, STATUS_FAILED);
    assert_non_null(strstr(error.message, "out of memory"));
    const char *asked = strstr(error.message, "asked for ");
    assert_non_null(asked);
    assert_in_range(strtoul(asked + strlen("asked for "), NULL, 10), 1000000, 1300000);
    assert_ends_run(wait_for, late, error.message);
}

static void too_large_a_buffer_is_an_error(void **state)
{
    (void)state;
    Error error;
    assert_null(device_reserve(device, NULL, (size_t)1 << 50, false));
    assert_false(device_check(device, &error));
    assert_non_null(strstr(error.message, "out of memory"));
}

static void a_missing_device_is_an_error(void **state)
{
    (void)state;
    Error error;
    assert_null(device_open(real, 99, 1, &error));
    assert_int_equal(error.status, STATUS_BAD_INPUT);
    assert_non_null(strstr(error.message, "device 99"));
}

static DeviceInfo under_mps(int index, int threads)
{
    DeviceInfo info = real->device_info(index, threads);
    info.mps = true;
    info.processors = 132;
    return info;
}

// How the rows of a list are cut decides the last bits of the forces.
static void mps_changes_how_work_is_cut_but_not_for_reprod(void **state)
{
    (void)state;
    Backend backend = *real;
    backend.device_info = under_mps;
    Device *shared = device_open(&backend, 0, 1, &(Error){0});
    assert_int_equal(device_processors_to_fill(shared), 44);
    device_make_reproducible(shared, 24);
    assert_int_equal(device_processors_to_fill(shared), 132);
    device_close(shared);
}

// Each creation fails in turn, until none is left to fail. `device` stays open so that a GPU keeps its context.
static void closing_frees_a_half_built_device(void **state)
{
    (void)state;
    const int before = live_objects;
    int allowed = 0;
    for (bool complete = false; !complete; allowed++) {
        Error error;
        creations_left = allowed;
        Device *partial = device_open(&counting, 0, 1, &error);
        if (partial) {
            Stream *own = device_stream(partial, "own", true);
            float *values = device_reserve(partial, device_reserve(partial, NULL, 4, false), 400, true);
            device_reserve_pinned(partial, device_reserve_pinned(partial, NULL, 4), 400);
            device_fft(partial, FFT_VOLUME, (int[]){4, 4, 4}, "fft");
            Kernel *kernel = device_kernel(partial, &scale_code, &(ScaleFlavour){1, 1}, "scale");
            stream_launch(own, kernel, 100, &(ScaleArgs){values, values, 100});
            stream_signal(own, device_event(partial, "event"));
            complete = device_check(partial, &error);
        }
        assert_int_equal(complete, creations_left >= 0);
        device_close(partial);
        assert_int_equal(live_objects, before);
    }
    assert_true(allowed > 9);
}

static void lanes_cooperate(void **state)
{
    (void)state;
    enum { TEAMS = 37 };
    const int width = device_info(device)->team, count = TEAMS * width;
    CooperateArgs args = {.length = DEVICE_TABLE(device, &(int){0}, 1)};
    DEVICE_RESERVE(device, args.reports, count);
    stream_launch_teams(stream, device_kernel(device, &cooperate_code, &(NoFlavour){0}, "cooperate"), TEAMS, &args);
    TeamReport *reports = NEW(TeamReport, count);
    int length = 0;
    stream_read(stream, reports, args.reports, 0, (size_t)count * sizeof *reports);
    stream_read(stream, &length, args.length, 0, sizeof length);

    int *taken = NEW(int, length), grand_total = 0;
    for (int item = 0; item < count; item++) {
        const int index = item % width, first = item - index;
        int odd_before = 0, sum_before = 0, total = 0;
        for (int other = first; other < first + width; other++) {
            odd_before += other < item && other % 7 % 2 == 1;
            sum_before += other < item ? other % 7 : 0;
            total += other % 7;
        }
        const TeamReport got = reports[item];
        assert_int_equal(got.odd_before, odd_before);
        assert_int_equal(got.sum_before, sum_before);
        assert_int_equal(got.total, total);
        assert_int_equal((item % 7 + 7) % (2 << got.twos), 1 << got.twos);
        assert_near(got.sum, total, 0);
        assert_int_equal(got.next, (first + (index + 1) % width) % 7);
        assert_int_equal(got.mirrored, (first + width - 1 - index) % 7);
        assert_int_equal(got.place, reports[first].place + sum_before);
        for (int place = got.place; place < got.place + item % 7; place++) {
            assert_in_range(place, 0, length - 1);
            assert_int_equal(taken[place]++, 0);
        }
        grand_total += item % 7;
    }
    assert_int_equal(length, grand_total);
    free(taken);
    free(reports);
}

static void atomics_lose_nothing(void **state)
{
    (void)state;
    enum { TEAMS = 10001 }; // does not fill a GPU's last block
    Contest contest = {.vector.w = 5, .owner = -1};
    const ContendArgs args = {DEVICE_TABLE(device, &contest, 1)};
    Kernel *kernel = device_kernel(device, &contend_code, NULL, "contend");
    stream_launch_teams(stream, kernel, 0, &args);
    stream_launch_teams(stream, kernel, TEAMS, &args);
    stream_read(stream, &contest, args.contest, 0, sizeof contest);

    const int lanes = TEAMS * device_info(device)->team;
    assert_near(contest.vector.x, lanes, 0);
    assert_near(contest.vector.y, 2 * lanes, 0);
    assert_near(contest.vector.z, 3 * lanes, 0);
    assert_near(contest.vector.w, 5, 0);
    assert_near(contest.doubles, 0.25 * lanes, 0);
    assert_near(contest.floats, 0.5 * lanes, 0);
    assert_int_equal(contest.ints, 2 * lanes);
    assert_int_equal(contest.claims, 1);
    assert_in_range(contest.owner, 0, lanes - 1);
}

static void functions_are_accurate(void **state)
{
    (void)state;
    float x[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = 0.01F * (float)(i + 1);
    EvaluateArgs args = {.x = DEVICE_TABLE(device, x, COUNT), .count = COUNT};
    DEVICE_RESERVE(device, args.results, COUNT);
    stream_launch(stream, device_kernel(device, &evaluate_code, NULL, "evaluate"), COUNT, &args);
    Float4 results[COUNT];
    stream_read(stream, results, args.results, 0, sizeof results);

    const double ulp = 0x1p-23;
    for (int i = 0; i < COUNT; i++) {
        assert_near(results[i].x * sqrt(x[i]), 1, 3 * ulp);
        assert_near(results[i].y / exp(-x[i]), 1, (3 + 1.2 * x[i]) * ulp); // the rounding of x log2(e) is magnified
        assert_near(results[i].z / sin(x[i]), 1, 3 * ulp); // a GPU's fast sine fails this near multiples of pi
        assert_near(results[i].w / atan2(x[i], 1), 1, 4 * ulp);
    }
}

// The phase that one axis adds for wave k at point p. Along an axis that is not transformed they must be the same.
static double complex phase_along(bool transformed, int k, int p, int size)
{
    return transformed ? cexp(-2 * M_PI * I * k * p / size) : k == p;
}

static void check_fft(FftKind kind, int nx, int ny, int nz)
{
    const bool columns = kind == FFT_COLUMNS;
    const int points = nx * ny * nz, floats = columns ? 2 * points : points;
    const int stored = columns ? nz : nz / 2 + 1, waves = nx * ny * stored;
    const int length = columns ? nx : kind == FFT_LINES ? nz : kind == FFT_PLANES ? ny * nz : points;
    float *values = NEW(float, floats), *again = NEW(float, floats);
    Float2 *got = NEW(Float2, waves);
    uint64_t seed = 1;
    for (int p = 0; p < floats; p++)
        values[p] = (float)random_between(&seed, -1, 1);
    void *grid = DEVICE_TABLE(device, values, floats);
    void *spectrum = columns ? grid : device_reserve(device, NULL, (size_t)waves * sizeof *got, false);

    Fft *fft = device_fft(device, kind, (int[]){nx, ny, nz}, "fft");
    stream_fft_forward(stream, fft, grid, spectrum);
    stream_read(stream, got, spectrum, 0, (size_t)waves * sizeof *got);
    stream_fft_backward(stream, fft, spectrum, grid);
    stream_read(stream, again, grid, 0, (size_t)floats * sizeof *again);

    for (int k = 0; k < waves; k++) {
        double complex sum = 0;
        for (int p = 0; p < points; p++)
            sum += (columns ? values[2 * p] + I * values[2 * p + 1] : values[p]) *
                   phase_along(columns || kind == FFT_VOLUME, k / stored / ny, p / nz / ny, nx) *
                   phase_along(!columns && kind != FFT_LINES, k / stored % ny, p / nz % ny, ny) *
                   phase_along(!columns, k % stored, p % nz, nz);
        assert_near(got[k].x, creal(sum), 2e-6 * sqrt(length));
        assert_near(got[k].y, cimag(sum), 2e-6 * sqrt(length));
    }
    for (int p = 0; p < floats; p++)
        assert_near(again[p] / (double)length, values[p], 2e-6);
    free(values);
    free(again);
    free(got);
}

static void ffts_match_a_direct_sum(void **state)
{
    (void)state;
    check_fft(FFT_VOLUME, 6, 10, 8);
    check_fft(FFT_VOLUME, 7, 4, 9);
    check_fft(FFT_PLANES, 6, 14, 48);
    check_fft(FFT_COLUMNS, 12, 7, 25);
    check_fft(FFT_LINES, 4, 5, 18);
    check_fft(FFT_LINES, 1, 1, 9);
    check_fft(FFT_PLANES, 1, 4, 6);
    check_fft(FFT_COLUMNS, 6, 1, 3);
    check_fft(FFT_COLUMNS, 4, 1, 1);
}

static void assert_row(const DeviceTiming *row, const char *label, int calls)
{
    assert_string_equal(row->label, label);
    assert_int_equal(row->calls, calls);
    assert_true(calls > 0 ? row->seconds > 0 : row->seconds == 0);
}

static void timings_have_a_row_per_label(void **state)
{
    (void)state;
    Kernel *keep = device_kernel(device, &scale_code, &(ScaleFlavour){1, 0}, "scale");
    Fft *fft = device_fft(device, FFT_VOLUME, (int[]){4, 4, 4}, "fft");
    Kernel *negate = device_kernel(device, &scale_code, &(ScaleFlavour){-1, 0}, "scale");
    float *values = ramp_table(), *spectrum = ramp_table();
    const ScaleArgs args = {values, values, COUNT};
    for (int i = 0; i < 200; i++)
        stream_launch(stream, i % 4 ? keep : negate, COUNT, &args);
    stream_fft_forward(stream, fft, values, spectrum);
    stream_fft_backward(stream, fft, spectrum, values);

    DeviceTiming rows[3];
    assert_int_equal(first_timings(device, rows, LENGTH(rows)), 2);
    assert_row(&rows[0], "scale", 200);
    assert_row(&rows[1], "fft", 2);

    device_reset_timings(device);
    stream_launch(stream, keep, COUNT, &args);
    assert_int_equal(first_timings(device, rows, LENGTH(rows)), 2);
    assert_row(&rows[0], "scale", 1);
    assert_row(&rows[1], "fft", 0);
}

static void copies_are_timed_by_stream_and_direction(void **state)
{
    (void)state;
    Stream *other = device_stream(device, "other", false);
    float *values = ramp_table(), host[COUNT];
    stream_read(stream, host, values, 0, sizeof host);
    for (int i = 0; i < 3; i++)
        stream_write(stream, values, 0, host, sizeof host);
    stream_read(other, host, values, 0, sizeof host);
    stream_read(other, host, values, 0, sizeof host);

    DeviceTiming rows[4];
    assert_int_equal(first_timings(device, rows, LENGTH(rows)), 3);
    assert_row(&rows[0], "Copies to host, main", 1);
    assert_row(&rows[1], "Copies to device, main", 3);
    assert_row(&rows[2], "Copies to host, other", 2);
}

static void empty_work_is_not_timed(void **state)
{
    (void)state;
    float *values = ramp_table();
    Kernel *kernel = device_kernel(device, &scale_code, &(ScaleFlavour){1, 0}, "scale");
    stream_launch(stream, kernel, 0, &(ScaleArgs){values, values, 0});
    stream_write(stream, values, 0, NULL, 0);
    stream_read(stream, NULL, values, 0, 0);
    DeviceTiming rows[2];
    assert_int_equal(first_timings(device, rows, LENGTH(rows)), 1);
    assert_row(&rows[0], "scale", 0);
}

static void a_released_kernel_keeps_its_timings_until_a_reset(void **state)
{
    (void)state;
    const int before = live_objects;
    float *values = ramp_table();
    Kernel *kernel = device_kernel(device, &scale_code, &(ScaleFlavour){1, 0}, "scale");
    stream_launch(stream, kernel, COUNT, &(ScaleArgs){values, values, COUNT});
    device_release(device, values); // must wait for the launch
    device_release(device, kernel);
    device_release(device, NULL);
    assert_int_equal(live_objects, before);

    DeviceTiming row;
    first_timings(device, &row, 1);
    assert_row(&row, "scale", 1);
    device_reset_timings(device);
    first_timings(device, &row, 1);
    assert_row(&row, "scale", 0);
}

#ifdef __SANITIZE_ADDRESS__
const char *__asan_default_options(void) // NOLINT(bugprone-reserved-identifier)
{
    return "allocator_may_return_null=1";
}
#endif

#define DEVICE_TEST(test) cmocka_unit_test_setup_teardown(test, open_device, close_device)

int main(int argc, char **argv)
{
    const int status = counting_configure(argc, argv);
    if (status)
        return status;
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(copies_keep_to_their_range),
        DEVICE_TEST(buffers_grow_with_room_to_spare),
        DEVICE_TEST(every_buffer_keeps_its_own_size),
        DEVICE_TEST(buffers_do_not_overlap),
        DEVICE_TEST(events_order_streams),
        DEVICE_TEST(the_first_failure_sticks),
        DEVICE_TEST(too_large_a_buffer_is_an_error),
        DEVICE_TEST(a_missing_device_is_an_error),
        DEVICE_TEST(mps_changes_how_work_is_cut_but_not_for_reprod),
        DEVICE_TEST(closing_frees_a_half_built_device),
        DEVICE_TEST(lanes_cooperate),
        DEVICE_TEST(atomics_lose_nothing),
        DEVICE_TEST(functions_are_accurate),
        DEVICE_TEST(ffts_match_a_direct_sum),
        DEVICE_TEST(timings_have_a_row_per_label),
        DEVICE_TEST(copies_are_timed_by_stream_and_direction),
        DEVICE_TEST(empty_work_is_not_timed),
        DEVICE_TEST(a_released_kernel_keeps_its_timings_until_a_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
