// How the CPU device shares a launch among its threads.
#include <pthread.h>

#include "backends/backend.h"
#include "backends/cpu/threads.h"
#include "core/memory.h"
#include "support/testing.h"

enum { ENTRIES = 1000, TEAMS = 3 * ENTRIES };

typedef struct {
    Float4 *sums;
    int *results;
} Args;

// Each team adds to an entry that is far from those of its neighbours.
static void scatter(const void *args, const void *flavour, int first, int end, int index, void *scratch)
{
    (void)flavour, (void)index, (void)scratch;
    const Tally tally = thread_tally(((const Args *)args)->sums, ENTRIES);
    for (int team = first; team < end; team++)
        tally_add(tally, team * 77 % ENTRIES, vec3(1, (float)(team * 77 % ENTRIES), 0));
}

static void look(const void *args, const void *flavour, int first, int end, int index, void *scratch)
{
    (void)flavour, (void)index, (void)scratch;
    for (int team = first; team < end; team++)
        ((const Args *)args)->results[team] = (int)((const Args *)args)->sums[ENTRIES - 1 - team].x;
}

static void scan(const void *args, const void *flavour, int first, int end, int index, void *scratch)
{
    (void)flavour, (void)end, (void)index, (void)scratch;
    int total = 0;
    const int before = thread_scan(thread_index() + 1, &total);
    ((const Args *)args)->results[first] = 1000 * total + before;
}

static const int thread_counts[] = {1, 2, 3, 7, 16};

typedef struct {
    Device *device;
    Stream *stream;
    Args args;
} Bench;

static Bench open_bench(int threads)
{
    Error error;
    Bench bench = {.device = device_open(&cpu_backend, 0, threads, &error)};
    assert_non_null(bench.device);
    bench.stream = device_stream(bench.device, "test", false);
    DEVICE_RESERVE(bench.device, bench.args.sums, ENTRIES);
    DEVICE_RESERVE(bench.device, bench.args.results, ENTRIES);
    stream_fill(bench.stream, bench.args.sums, 0, sizeof(Float4[ENTRIES]));
    return bench;
}

static Kernel *kernel_of(const Bench *bench, KernelCode code)
{
    code.name = "test";
    code.args_bytes = sizeof(Args);
    return device_kernel(bench->device, &code, NULL, "Test");
}

static void tallies_are_complete_for_whatever_comes_next(void **state)
{
    for (int n = 0; n < 2 * LENGTH(thread_counts); n++) {
        const Bench bench = open_bench(thread_counts[n / 2]);
        Kernel *adder = kernel_of(&bench, (KernelCode){.run = scatter, .tallies = n % 2});
        Kernel *reader = kernel_of(&bench, (KernelCode){.run = look});
        int seen[ENTRIES];
        Float4 sums[ENTRIES];
        for (int round = 0; round < 4; round++) {
            stream_launch_teams(bench.stream, adder, TEAMS, &bench.args);
            stream_launch_teams(bench.stream, adder, TEAMS, &bench.args);
            const int readers = round % 2 ? 1 : ENTRIES;
            stream_launch_teams(bench.stream, reader, readers, &bench.args);
            stream_launch_teams(bench.stream, adder, TEAMS, &bench.args);
            stream_read(bench.stream, sums, bench.args.sums, 0, sizeof sums);
            stream_read(bench.stream, seen, bench.args.results, 0, sizeof seen);
            for (int i = 0; i < ENTRIES; i++) {
                assert_true(i >= readers || seen[i] == 9 * round + 6);
                assert_true(sums[i].x == (float)(9 * round + 9) && sums[i].y == sums[i].x * (float)i);
            }
        }
        device_close(bench.device);
    }
}

static void each_thread_runs_one_team_whatever_the_launch_asks_for(void **state)
{
    for (int n = 0; n < LENGTH(thread_counts); n++) {
        const int threads = thread_counts[n];
        const Bench bench = open_bench(threads);
        int results[ENTRIES];
        stream_launch_teams(bench.stream, kernel_of(&bench, (KernelCode){.run = scan, .per_thread = true}), 5,
                            &bench.args);
        stream_read(bench.stream, results, bench.args.results, 0, sizeof results);
        for (int t = 0; t < threads; t++)
            assert_int_equal(results[t], 1000 * threads * (threads + 1) / 2 + t * (t + 1) / 2);
        device_close(bench.device);
    }
}

typedef struct {
    pthread_t host;
    int calls, strays;
} Polls;

static void count_poll(void *data)
{
    Polls *polls = data;
    ++*(pthread_equal(pthread_self(), polls->host) ? &polls->calls : &polls->strays);
}

// With several threads, the others may have taken all of the host's share.
static void only_the_host_polls(void **state)
{
    for (int threads = 1; threads <= 3; threads += 2) {
        const Bench bench = open_bench(threads);
        Kernel *adder = kernel_of(&bench, (KernelCode){.run = scatter});
        Polls polls = {.host = pthread_self()};
        device_set_poll(bench.device, count_poll, &polls);
        stream_launch_teams(bench.stream, adder, TEAMS, &bench.args);
        const int calls = polls.calls;
        assert_true(threads > 1 || calls >= 16);
        device_set_poll(bench.device, NULL, NULL);
        stream_launch_teams(bench.stream, adder, TEAMS, &bench.args);
        assert_int_equal(polls.calls, calls);
        assert_int_equal(polls.strays, 0);
        device_close(bench.device);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tallies_are_complete_for_whatever_comes_next),
        cmocka_unit_test(each_thread_runs_one_team_whatever_the_launch_asks_for),
        cmocka_unit_test(only_the_host_polls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
