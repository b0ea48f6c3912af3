// The adversary finds what it is meant to find. It also shows how the timings sample a device that lags the host.
#include "backends/backend.h"
#include "devices/adversary.h"
#include "devices/probes.h"
#include "devices/timings.h"
#include "support/testing.h"

static Device *open_device(const Backend *backend)
{
    Error error;
    Device *device = device_open(backend, 0, 1, &error);
    assert_non_null(device);
    return device;
}

// Three steps of x = 2 x + 1, with the doubling on a second stream.
static float three_steps(Policy policy)
{
    adversary_follow(policy);
    Device *device = open_device(&adversary_backend);
    Stream *first = device_stream(device, "first", false), *second = device_stream(device, "second", true);
    Event *ready = device_event(device, "ready"), *done = device_event(device, "done");
    Kernel *twice = device_kernel(device, &scale_code, &(ScaleFlavour){2, 0}, "twice");
    Kernel *add_one = device_kernel(device, &scale_code, &(ScaleFlavour){1, 1}, "add");
    float value = 1, *x = DEVICE_TABLE(device, &value, 1), *y = DEVICE_TABLE(device, &value, 1);
    for (int step = 0; step < 3; step++) {
        stream_await(second, ready);
        stream_launch(second, twice, 1, &(ScaleArgs){y, x, 1});
        stream_signal(second, done);
        stream_await(first, done);
        stream_launch(first, add_one, 1, &(ScaleArgs){x, y, 1});
        stream_signal(first, ready);
    }
    stream_read(first, &value, x, 0, sizeof value);
    device_close(device);
    return value;
}

static void only_a_missing_await_changes_the_result(void **state)
{
    (void)state;
    adversary_forget();
    assert_near(three_steps((Policy){0}), 15, 0);
    Policy policies[ADVERSARY_MAX];
    Await awaits[ADVERSARY_MAX];
    const int policy_count = adversary_policies(policies), await_count = adversary_awaits(awaits);
    assert_int_equal(await_count, 2);
    assert_string_equal(awaits[0].stream, "second");
    assert_string_equal(awaits[0].event, "ready");

    for (int p = 0; p < policy_count; p++)
        assert_near(three_steps(policies[p]), 15, 0);
    for (int a = 0; a < await_count; a++) {
        int caught[ORDER_RANDOM + 1] = {0};
        for (int p = 0; p < policy_count; p++) {
            policies[p].dropped = awaits[a];
            caught[policies[p].order] += three_steps(policies[p]) != 15;
        }
        assert_true(caught[ORDER_EARLY] > 0 && caught[ORDER_LATE] > 0 && caught[ORDER_RANDOM] > 0);
    }
}

static void copies_are_late_and_new_memory_is_poison(void **state)
{
    (void)state;
    adversary_follow((Policy){0});
    Device *device = open_device(&adversary_backend);
    Stream *stream = device_stream(device, "main", false);
    float *buffer = NULL, *pinned = NULL;
    DEVICE_RESERVE(device, buffer, 2);
    PINNED_RESERVE(device, pinned, 3);
    pinned[0] = pinned[1] = pinned[2] = 1;
    stream_upload(stream, buffer, 0, pinned, sizeof *pinned);
    stream_download(stream, pinned + 1, buffer, 0, 2 * sizeof *pinned);
    pinned[0] = 2;
    assert_near(pinned[1], 1, 0);
    stream_wait(stream);
    assert_near(pinned[1], 2, 0);
    assert_true(isnan(pinned[2]));
    device_close(device);
}

// Says that the n-th sample took n seconds.
static int samples;
static bool numbered_elapsed(Context *context, void *start, void *stop, double *seconds)
{
    const bool ready = adversary_backend.elapsed(context, start, stop, seconds);
    *seconds = ready ? ++samples : NAN;
    return ready;
}

static void timings_sample_and_never_wait(void **state)
{
    (void)state;
    adversary_follow((Policy){0});
    Backend numbered = adversary_backend;
    numbered.elapsed = numbered_elapsed;
    Device *device = open_device(&numbered);
    Stream *stream = device_stream(device, "main", false);
    Kernel *kernel = device_kernel(device, &scale_code, &(ScaleFlavour){1, 0}, "scale");
    DeviceTiming row;

    for (int call = 0; call < 200; call++) {
        stream_launch(stream, kernel, 1, &(ScaleArgs){0});
        stream_wait(stream);
    }
    first_timings(device, &row, 1);
    assert_int_equal(samples, 4); // calls 0, 61, 122 and 183
    assert_near(row.seconds, 2.5 * 200, 0);

    device_reset_timings(device);
    for (int call = 0; call < 200; call++)
        stream_launch(stream, kernel, 1, &(ScaleArgs){0});
    assert_int_equal(samples, 4);
    first_timings(device, &row, 1);
    assert_near(row.seconds, 5 * 200, 0);
    device_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_missing_await_changes_the_result),
        cmocka_unit_test(copies_are_late_and_new_memory_is_poison),
        cmocka_unit_test(timings_sample_and_never_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
