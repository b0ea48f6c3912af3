// Runs in which no host waits: over a stand-in for NCCL, and between CPUs that pass for peers. Both record graphs,
// which the CPU runs as it records them. Run on 10 ranks, of which the runs take the first four.
#include <dlfcn.h>
#include <string.h>

#include "backends/internal.h"
#include "comm/totals.h"
#include "core/kernels/sums.h"
#include "core/memory.h"
#include "mpi/peers.h"
#include "support/lattices.h"
#include "support/runs.h"
#include "support/transports.h"

static Comm *world, *four;

static Backend with_nccl(void)
{
    Backend backend = cpu_backend;
    backend.nccl = MOCK_NCCL;
    return backend;
}

static int mock_count(const char *name)
{
    void *library = dlopen(MOCK_NCCL, RTLD_LAZY | RTLD_NODELETE);
    const int count = *(int *)dlsym(library, name);
    dlclose(library);
    return count;
}

// ---- Sums ----

static void check_totals(const Backend *backend, Transport transport, bool on_host)
{
    enum { STRIDE = 8, COUNT = 5 };
    const int ranks = comm_size(world);
    Error error;
    Device *device = device_open(backend, 0, 1, &error);
    Stream *stream = device_stream(device, "local", false);
    Transport *routes = NEW(Transport, ranks);
    assert_true(transport_choose(device, stream, world, transport, false, routes, &(TransportSummary){0}, &error));
    Totals *totals = totals_create(device, stream, world, routes, STRIDE, COUNT);
    for (int round = 1; round <= 3; round++) {
        double stripes[SUM_STRIPES][STRIDE], got[COUNT];
        for (int n = 0; n < SUM_STRIPES * STRIDE; n++)
            stripes[n / STRIDE][n % STRIDE] = round * (n % STRIDE + 1) * (1 << comm_rank(world));
        const double *result = totals_over_ranks(totals, device_table(device, stripes, sizeof stripes));
        stream_read(stream, got, result, 0, sizeof got);
        for (int n = 0; n < COUNT; n++)
            assert_near(got[n], SUM_STRIPES * round * (n + 1.0) * ((1 << ranks) - 1), 0);
    }
    int rows = 0, launches = 0;
    DeviceTiming *timings = device_timings(device, &rows);
    for (int n = 0; n < rows; n++)
        launches += strcmp(timings[n].label, "Coupling") == 0 ? (int)timings[n].calls : 0;
    assert_int_equal(launches == 0, on_host);
    free(timings);
    totals_destroy(totals);
    device_close(device);
    free(routes);
}

static void sums_go_up_and_down_a_tree(void **state)
{
    const Backend backend = with_nccl();
    check_totals(&backend, NCCL, false);
    check_totals(cpu_with_peers(), PEER, false);
    check_totals(&cpu_backend, STAGED, true);
}

// ---- Graphs ----

static struct {
    int launches, captures;
    bool capturing;
    double history; // of the launches, as a number that depends on which were new
} graphs;

static void begin_graph(Context *context, void *stream)
{
    graphs.capturing = true;
    graphs.captures++;
}

static void *end_graph(Context *context, void *stream, void *old)
{
    return &graphs;
}

// A graph is replayed only for the calls that it was made from, so the latest recording stands for it.
static void launch_graph(Context *context, void *stream, void *graph)
{
    const RecordedCalls *recorded = &((Device *)((char *)context - offsetof(Device, context)))->graphs.recorded;
    for (const Call *call = recorded->calls; !graphs.capturing && call < recorded->calls + recorded->length;
         call += call_length(call))
        call_queue(call, call + 1, NULL);
    graphs.history += graphs.capturing * sqrt(++graphs.launches);
    graphs.capturing = false;
}

static void destroy_graph(Context *context, void *graph)
{
}

static DeviceInfo info_with_flags_in_graphs(int index, int threads)
{
    DeviceInfo info = cpu_backend.device_info(index, threads);
    info.flags_in_graphs = true;
    return info;
}

static Backend with_graphs(Backend backend)
{
    static const GraphCalls calls = {begin_graph, end_graph, launch_graph, destroy_graph};
    backend.graphs = &calls;
    backend.device_info = info_with_flags_in_graphs;
    return backend;
}

// ---- Runs ----

static double run(const System *system, Backend backend, Transport transport, int mesh_ranks)
{
    RunOptions options = runs_options();
    options.placement.backend = &backend;
    options.placement.mesh_ranks = mesh_ranks;
    options.transport = transport;
    options.fft = FFT_PENCILS;
    options.balance = CHOICE_NO;
    options.search_interval = 60;
    options.steps = 100;
    memset(&graphs, 0, sizeof graphs);
    Error error;
    RunResult result;
    Simulation *simulation = simulation_create(system, &options, four, &error);
    assert_true(simulation && simulation_run(simulation, NULL, &result, &error));
    assert_int_equal(simulation_setup(simulation)->transports.pairs[transport], 6);
    simulation_destroy(simulation);
    comm_broadcast(four, 0, &result, sizeof result);
    return result.last.term[TERM_TOTAL];
}

// With halos, coupled constraints, virtual sites, pencils, a thermostat and a barostat.
static void runs_get_the_same_answer(void **state)
{
    if (!four)
        return;
    System *system = synthetic_system(&(Recipe){
        .seed = 1, .box = box_triclinic(2.6), .mesh_order = 4, .mesh_spacing = 0.15, .sites = true, .all_bonds = true});
    Settings *settings = &system->settings;
    set_thermostat(system, 300, 1);
    set_barostat(system, 1, 1e-5, 5);
    settings->thermostat_interval = 3;
    settings->barostat_interval = 8;
    settings->energy_interval = settings->log_interval = 100;
    for (int mesh_ranks = 0; mesh_ranks <= 2; mesh_ranks += 2) {
        const double right = run(system, with_graphs(cpu_backend), STAGED, mesh_ranks), rounding = 0.05; // kJ/mol
        assert_int_equal(graphs.launches, 0);
        assert_near(run(system, with_graphs(*cpu_with_peers()), PEER, mesh_ranks), right, rounding);
        assert_true(graphs.launches > 12);

        const int messages = mock_count("mock_messages");
        assert_near(run(system, with_graphs(with_nccl()), NCCL, mesh_ranks), right, rounding);
        assert_true(mock_count("mock_messages") > messages + 24 && mock_count("mock_open_groups") == 0);
        assert_true(graphs.launches > 12 && graphs.captures < graphs.launches);
        double most = graphs.history;
        comm_max(four, &most, 1);
        assert_near(graphs.history, most, 0);
    }
    system_destroy(system);
}

static void assert_refused(Backend backend, const char *cause)
{
    Error error;
    Device *device = device_open(&backend, 0, 1, &error);
    Transport *routes = NEW(Transport, comm_size(world));
    assert_false(transport_choose(device, device_stream(device, "local", false), world, NCCL, false, routes,
                                  &(TransportSummary){0}, &error));
    assert_non_null(strstr(error.message, cause));
    device_close(device);
    free(routes);
}

static void what_nccl_lacks_is_named(void **state)
{
    Backend missing = cpu_backend;
    missing.nccl = "libnccl-missing.so";
    assert_refused(comm_rank(world) == 1 ? cpu_backend : with_nccl(), "needs the cuda or the hip back end");
    assert_refused(missing, "libnccl-missing.so");
    setenv("MOCK_NCCL_REFUSES", "1", 1);
    assert_refused(with_nccl(), "ncclCommInitRank");
    unsetenv("MOCK_NCCL_REFUSES");
}

static int rest(void **state)
{
    comm_rest(world);
    return 0;
}

int main(int argc, char **argv)
{
    world = comm_start();
    four = comm_subset(world, comm_rank(world) < 4);
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_go_up_and_down_a_tree),
                                       cmocka_unit_test(what_nccl_lacks_is_named),
                                       cmocka_unit_test_teardown(runs_get_the_same_answer, rest)};
    const int status = runs_configure(argc, argv) || cmocka_run_group_tests(tests, NULL, NULL);
    comm_destroy(four);
    comm_finish(world);
    return status;
}
