// How the gromacs workload's ranks talk: in pulses, and with their hosts taking part. Run on 12 ranks.
#include "core/memory.h"
#include "devices/adversary.h"
#include "md/gromacs.h"
#include "mpi/peers.h"
#include "support/runs.h"
#include "support/transports.h"

static Comm *world;

static RunOptions options_for(const Backend *backend, int x, int y, int z, int mesh_ranks)
{
    RunOptions options = runs_options();
    options.placement.backend = backend;
    options.workload = backend == &cpu_backend ? WORKLOAD_PEAK : WORKLOAD_GROMACS;
    options.placement.mesh_ranks = mesh_ranks;
    memcpy(options.domains, (int[]){x, y, z}, sizeof options.domains);
    return options;
}

// The halo spans two of three domains, and one of two.
static void each_domain_that_the_halo_spans_takes_a_pulse(void **state)
{
    System *system = synthetic_system(&(Recipe){1, box_triclinic(2.4), .mesh_order = 4, .mesh_spacing = 0.2});
    const RunOptions options = options_for(&adversary_backend, 2, 3, 2, 0);
    Error error;
    Simulation *simulation = simulation_create(system, &options, world, &error);
    assert_true(simulation && simulation_evaluate(simulation, &(Energies){0}, &error));
    assert_int_equal(simulation->gromacs->pulse_count, 1 + 2 + 1);
    simulation_destroy(simulation);

    const Forces got = runs_evaluate(system, options, world);
    if (comm_rank(world) == 0) {
        const Forces want = runs_evaluate(system, options_for(&cpu_backend, 1, 1, 1, 0), NULL);
        const Limits limits = limits_of_rounding(system, &want);
        assert_forces_agree(system, &got, &want, &limits);
        free(want.f);
    }
    free(got.f);
    system_destroy(system);
}

// ---- The adversary as a peer, whose copies happen as late as they may ----

static int copies, flags;

static void close_remote(Context *context, void *buffer)
{
    adversary_backend.destroy(context, OBJECT_BUFFER, NULL);
    shmdt((char *)buffer - ID_PAGE);
}

static void destroy(Context *context, ObjectKind kind, void *handle)
{
    if (kind == OBJECT_BUFFER || kind == OBJECT_PINNED)
        close_remote(context, handle);
    else
        adversary_backend.destroy(context, kind, handle);
}

static void put(Context *context, void *stream, void *remote, size_t offset, const void *buffer, size_t from,
                size_t bytes)
{
    copies++;
    adversary_backend.upload(context, stream, remote, offset, (const char *)buffer + from, bytes);
}

static void raise_flag(Context *context, void *stream, void *remote, size_t offset, uint32_t value)
{
    flags++;
    adversary_backend.wait(context, stream);
    raise_shared(context, stream, remote, offset, value);
}

static double final_energy(const System *system, RunOptions options, const Comm *comm)
{
    options.search_interval = 4;
    Trajectory run = runs_integrate(system, options, comm, 7);
    const double energy = run.result.last.term[TERM_TOTAL];
    trajectory_free(&run);
    return energy;
}

// The only flags are those of the transport's test, one for each other rank.
static void peers_copy_and_tell(void **state)
{
    enum { RANKS = 4 };
    Comm *four = comm_subset(world, comm_rank(world) < RANKS);
    if (!four)
        return;
    PeerCalls calls = *cpu_with_peers()->peer;
    calls.close = close_remote, calls.put = put, calls.raise_flag = raise_flag;
    Backend peers = adversary_backend;
    peers.create_memory = create_shared, peers.destroy = destroy, peers.peer = &calls;
    System *system = synthetic_system(&(Recipe){1, box_triclinic(2.4), .mesh_order = 4, .mesh_spacing = 0.2});
    RunOptions options = options_for(&peers, 3, 1, 1, 1);
    options.transport = PEER;
    const double got = final_energy(system, options, four);
    if (comm_rank(four) == 0)
        assert_near(got, final_energy(system, options_for(&cpu_backend, 1, 1, 1, 0), NULL), 0.05);
    assert_int_equal(flags, RANKS - 1);
    assert_true(copies > flags);
    system_destroy(system);
    comm_destroy(four);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_domain_that_the_halo_spans_takes_a_pulse),
                                       cmocka_unit_test(peers_copy_and_tell)};
    world = comm_start();
    const int status = runs_configure(argc, argv) || cmocka_run_group_tests(tests, NULL, NULL);
    comm_finish(world);
    return status;
}
