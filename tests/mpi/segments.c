// Shared segments that are refused at any point of a run, and memory that stays level however often the exchanges are
// laid out anew. Run on 3 ranks.
#include <errno.h>
#include <string.h>
#include <sys/shm.h>

#include "backends/backend.h"
#include "core/memory.h"
#include "devices/adversary.h"
#include "pme/regrid.h"
#include "support/runs.h"
#include "support/transports.h"
#include "support/wrap.h"

enum { RANKS = 3 };

static Comm *world;
static Error error;

// ---- The system's calls. Of those to the one that fails, this rank refuses number `first` and every `period`th on.
// ----

typedef enum { NO_CALL, SHMGET, SHMAT } SystemCall;

static struct {
    SystemCall call;
    int first, period;
    int calls, refusals;
} fault;
static int attached;

static bool refuses(SystemCall call)
{
    if (call != fault.call)
        return false;
    const int since = fault.calls++ - fault.first;
    const bool refused = since >= 0 && since % fault.period == 0;
    fault.refusals += refused;
    errno = ENOSPC;
    return refused;
}

WRAP(shmget);
int wrapped_shmget(key_t key, size_t bytes, int flags)
{
    WRAPPER_RAN(shmget);
    return refuses(SHMGET) ? -1 : real_shmget(key, bytes, flags);
}

WRAP(shmat);
void *wrapped_shmat(int id, const void *address, int flags)
{
    WRAPPER_RAN(shmat);
    if (refuses(SHMAT))
        return real_shmat(-1, address, flags);
    attached++;
    return real_shmat(id, address, flags);
}

WRAP(shmdt);
int wrapped_shmdt(const void *address)
{
    WRAPPER_RAN(shmdt);
    attached--;
    return real_shmdt(address);
}

// `rank` is -1 for all.
static void refuse(SystemCall call, int rank, int first, int period)
{
    fault = (__typeof__(fault)){rank < 0 || rank == comm_rank(world) ? call : NO_CALL, first, period, 0, 0};
}

static bool any_was_refused(void)
{
    return !comm_agree(world, fault.refusals == 0, &error);
}

// ---- Whole runs ----

// Returns the last energy of a VALID run.
static double run(const System *system, const Backend *backend, int mesh_ranks, TransportSummary *summary)
{
    RunOptions options = runs_options();
    options.placement.backend = backend;
    options.placement.mesh_ranks = mesh_ranks;
    options.search_interval = 2;
    options.steps = 3;
    RunResult result;
    Simulation *simulation = simulation_create(system, &options, world, &error);
    assert_true(simulation && simulation_run(simulation, NULL, &result, &error));
    *summary = simulation_setup(simulation)->transports;
    simulation_destroy(simulation);
    comm_broadcast(world, 0, &result, sizeof result);
    assert_true(result.verdict.valid);
    assert_int_equal(attached, 0);
    return result.last.term[TERM_TOTAL];
}

static void a_run_goes_on_and_says_what_was_refused(void **state)
{
    // The test at the start makes one segment on each rank, and attaches all three.
    static const struct {
        bool streams; // the device is like a GPU
        int mesh_ranks;
        SystemCall call;
        int rank, first, period, shared_pairs;
    } cases[] = {
        {false, 0, SHMGET, -1, 0, 1, 0}, {true, 1, SHMAT, 1, 0, 1, 1},  {false, 0, SHMGET, -1, 1, 1, 3},
        {false, 0, SHMAT, 2, 4, 3, 3},   {true, 1, SHMGET, 0, 1, 2, 3},
    };
    System *system = synthetic_system(&(Recipe){
        .seed = 1, .box = box_triclinic(2.3), .mesh_order = 4, .mesh_spacing = 0.15, .sites = true, .all_bonds = true});
    TransportSummary summary;
    refuse(NO_CALL, -1, 0, 1);
    const double right = run(system, &cpu_backend, 0, &summary), rounding = 0.05; // kJ/mol, as in stream_order.c
    assert_false(*summary.sharing_refused || *summary.sharing_lost);
    for (int n = 0; n < LENGTH(cases); n++) {
        refuse(cases[n].call, cases[n].rank, cases[n].first, cases[n].period);
        const Backend *backend = cases[n].streams ? &adversary_backend : &cpu_backend;
        assert_near(run(system, backend, cases[n].mesh_ranks, &summary), right, rounding);
        assert_true(any_was_refused());
        assert_int_equal(summary.shared_pairs, cases[n].shared_pairs);
        const bool at_start = cases[n].first == 0;
        assert_non_null(strstr(at_start ? summary.sharing_refused : summary.sharing_lost,
                               cases[n].call == SHMGET ? "shmget failed: No space" : "shmat failed"));
        assert_string_equal(at_start ? summary.sharing_lost : summary.sharing_refused, "");
    }
    system_destroy(system);
}

// ---- A regrid, and with it an exchange and a shared window, through many sizes ----

static const Backend *real;
static int blocks; // of device and pinned memory

static void *count_memory(Context *context, ObjectKind kind, size_t bytes)
{
    blocks++;
    return real->create_memory(context, kind, bytes);
}

static void count_destroy(Context *context, ObjectKind kind, void *handle)
{
    blocks -= kind == OBJECT_BUFFER || kind == OBJECT_PINNED;
    real->destroy(context, kind, handle);
}

// Every rank's source is the whole grid, and its target a third. Returns whether the sums arrived, there and back.
static bool sum_grids(Device *device, Stream *stream, Regrid *regrid, int side)
{
    const int me = comm_rank(world), size[3] = {RANKS, side, side}, plane = side * side;
    float *target = NULL, *values = NEW(float, (size_t)RANKS *plane);
    DEVICE_RESERVE(device, target, plane);
    float *source = regrid_define(regrid, size, (MeshBox){.extent = {RANKS, side, side}},
                                  (MeshBox){.corner = {me}, .extent = {1, side, side}}, target);
    for (int n = 0; n < RANKS * plane; n++)
        values[n] = (float)(n + side + me);
    stream_write(stream, source, 0, values, sizeof *values * RANKS * plane);
    for (int back = 0; back < 2; back++) {
        exchange_end(regrid_begin(regrid, back));
        regrid_end(regrid, back);
    }
    stream_read(stream, values, source, 0, sizeof *values * RANKS * plane);
    bool right = true;
    for (int n = 0; n < RANKS * plane; n++)
        right &= values[n] == (float)(RANKS * (n + side) + 0 + 1 + 2);
    device_release(device, target);
    free(values);
    return comm_agree(world, right, &error);
}

// Ten sizes, which grow on the whole, ten times over.
static void redefine_often(const Backend *backend, bool share, bool level)
{
    Backend counting = *(real = backend);
    counting.create_memory = count_memory;
    counting.destroy = count_destroy;
    Device *device = device_open(&counting, 0, 1, &error);
    Stream *stream = device_stream(device, "mesh", false);
    Transport routes[RANKS];
    assert_true(transport_choose(device, stream, world, STAGED, share, routes, &(TransportSummary){0}, &error));
    const int blocks_before = blocks;
    Regrid *regrid = regrid_create(device, stream, world, routes, (RegridKind){.sums = true});
    int first_blocks = 0, first_attached = 0;
    size_t first_bytes = 0;
    for (int round = 0; round < 10; round++) {
        for (int n = 0; n < 10; n++)
            assert_true(sum_grids(device, stream, regrid, 4 + 4 * n + n % 2 * 7));
        if (round == 0) {
            first_blocks = blocks;
            first_attached = attached;
            first_bytes = device_memory_used(device);
        }
    }
    if (level) {
        assert_int_equal(blocks, first_blocks);
        assert_int_equal(attached, first_attached);
        assert_int_equal(attached > 0, share);
        assert_int_equal(device_memory_used(device), first_bytes);
    }
    regrid_destroy(regrid);
    assert_int_equal(blocks, blocks_before);
    assert_int_equal(attached, 0);
    device_close(device);
}

static void memory_stays_level_and_is_given_back(void **state)
{
    refuse(NO_CALL, -1, 0, 1);
    for (int share = 0; share < 2; share++) {
        redefine_often(&cpu_backend, share, true);
        redefine_often(&adversary_backend, share, true);
    }
}

// Each rank is refused at other times, so links and arrays go in and out of shared memory.
static void segments_may_come_and_go(void **state)
{
    for (SystemCall call = SHMGET; call <= SHMAT; call++)
        for (int streams = 0; streams < 2; streams++) {
            refuse(call, -1, RANKS + comm_rank(world), 2 + comm_rank(world));
            redefine_often(streams ? &adversary_backend : &cpu_backend, true, false);
            assert_true(any_was_refused());
        }
}

int main(int argc, char **argv)
{
    world = comm_start();
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_run_goes_on_and_says_what_was_refused),
                                       cmocka_unit_test(memory_stays_level_and_is_given_back),
                                       cmocka_unit_test(segments_may_come_and_go)};
    const int status = runs_configure(argc, argv) || cmocka_run_group_tests(tests, NULL, NULL);
    wrappers_pool(world, argc > 2);
    comm_finish(world);
    return status;
}
