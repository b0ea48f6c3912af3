// Batches, on a CPU that pretends to have graphs.
#include "backends/backend.h"
#include "backends/kernel.h"
#include "core/memory.h"
#include "support/testing.h"

typedef struct {
    GLOBAL int *total;
    int digit;
} DigitArgs;

// The result shows which launches ran, and in what order.
DEVICE void append_digit(Lane lane, const DigitArgs *args)
{
    (void)lane;
    *args->total = (*args->total * 10 + args->digit) % 1000003;
}
KERNEL(append_digit, DigitArgs)

typedef struct {
    int count;
    void *kernel;
    DigitArgs args[4];
} FakeGraph;

static FakeGraph *capture;
static int captures, live_graphs;

static void launch(Context *context, void *stream, void *kernel, int teams, const void *args)
{
    if (!capture) {
        cpu_backend.launch(context, stream, kernel, teams, args);
        return;
    }
    capture->kernel = kernel;
    capture->args[capture->count++] = *(const DigitArgs *)args;
}

static void begin_graph(Context *context, void *stream)
{
    (void)context, (void)stream;
    capture = NEW(FakeGraph, 1);
    captures++;
    live_graphs++;
}

static void destroy_graph(Context *context, void *graph)
{
    (void)context;
    live_graphs--;
    free(graph);
}

static void *end_graph(Context *context, void *stream, void *old)
{
    (void)stream;
    if (old)
        destroy_graph(context, old);
    FakeGraph *graph = capture;
    capture = NULL;
    return graph;
}

static void launch_graph(Context *context, void *stream, void *handle)
{
    const FakeGraph *graph = handle;
    for (int n = 0; n < graph->count; n++)
        cpu_backend.launch(context, stream, graph->kernel, 1, &graph->args[n]);
}

// Runs batches of `kinds` kinds in turn, checks what they computed, and returns how many graphs were made.
static int run_batches(int batches, int kinds)
{
    Backend backend = cpu_backend;
    backend.launch = launch;
    backend.graphs = &(GraphCalls){begin_graph, end_graph, launch_graph, destroy_graph};
    Error error;
    Device *device = device_open(&backend, 0, 1, &error);
    Stream *stream = device_stream(device, "test", false);
    Kernel *kernel = device_kernel(device, &append_digit_code, NULL, "digits");
    static DigitArgs args; // so that its padding stays the same
    int want = 0, got = 0;
    args.total = DEVICE_TABLE(device, &want, 1);
    captures = 0;
    for (int n = 0; n < batches; n++) {
        batch_begin(stream);
        for (int k = 0; k < 2; k++) {
            args.digit = k ? n % kinds : 7;
            stream_launch_teams(stream, kernel, 1, &args);
            want = (want * 10 + args.digit) % 1000003;
        }
        batch_end(stream);
    }
    stream_read(stream, &got, args.total, 0, sizeof got);
    assert_int_equal(got, want);
    DeviceTiming row;
    assert_int_equal(device_timings(device, &row, 1), 1);
    assert_int_equal(row.calls, 2 * batches);
    device_close(device);
    assert_int_equal(live_graphs, 0);
    return captures;
}

static void each_kind_of_batch_is_captured_once(void **state)
{
    (void)state;
    assert_int_equal(run_batches(300, 8), 8);
}

static void more_kinds_than_graphs_still_run_right(void **state)
{
    (void)state;
    assert_true(run_batches(300, 100) > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_batch_is_captured_once),
        cmocka_unit_test(more_kinds_than_graphs_still_run_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
