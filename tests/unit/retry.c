// Lists grow until they fit, and only then.
#include "backends/retry.h"
#include "core/memory.h"
#include "support/testing.h"

// Stands in for a kernel that needs `wanted` in two lists, and has a third counter that is no length. Returns the
// number of attempts.
static int attempts(int room[2], const int wanted[3])
{
    Error error;
    Device *device = device_open(backend_named("cpu"), 0, 1, &error);
    Stream *stream = device_stream(device, "test", false);
    int counted[3] = {0}, count = 0, *counters = DEVICE_TABLE(device, wanted, LENGTH(counted));
    Retry retry = {stream, counters, counted, sizeof counted, room, 2, .spare = 4};
    for (; retry_is_due(&retry); count++) {
        int found[3];
        stream_read(stream, found, counters, 0, sizeof found);
        assert_memory_equal(found, (int[3]){0}, sizeof found);
        stream_write(stream, counters, 0, wanted, sizeof counted);
    }
    assert_memory_equal(counted, wanted, sizeof counted);
    device_close(device);
    return count;
}

static void lists_that_just_fit_take_one_attempt(void **state)
{
    int room[2] = {100, 0};
    assert_int_equal(attempts(room, (int[]){100, 0, 5000}), 1);
    assert_true(room[0] == 100 && room[1] == 0);
}

static void only_the_list_that_overflows_grows(void **state)
{
    int room[2] = {100, 399};
    assert_int_equal(attempts(room, (int[]){50, 400, 0}), 2);
    assert_int_equal(room[0], 100);
    assert_in_range(room[1], 500, 600);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_that_just_fit_take_one_attempt),
        cmocka_unit_test(only_the_list_that_overflows_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
