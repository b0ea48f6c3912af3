// A transport that exists only in this file carries a whole run. It reads each message to the host, and sends it there
// with a buffer of its own. Run on 2 ranks.
#include "backends/backend.h"
#include "comm/transports/internal.h"
#include "core/memory.h"
#include "devices/adversary.h"
#include "support/runs.h"

static Comm *world;
static int floats_received, groups, releases;

static bool test(TransportChoice *choice, Error *error)
{
    for (int r = 0; r < comm_size(choice->comm); r++)
        if (choice->routes[r] == TRANSPORT_AUTO)
            choice->routes[r] = choice->tested;
    return true;
}

// The state is a copy of the messages on the host.
static float **copy_of(const LinkGroup *group)
{
    return (float **)group->state;
}

static void reserve(LinkGroup *group, Stream *stream)
{
    groups += !*copy_of(group);
    RESIZE(*copy_of(group), group->buffers->floats);
}

static void release(LinkGroup *group)
{
    releases++;
    free(*copy_of(group));
}

static void send_copies(LinkGroup *group)
{
    FOR_LINKS (link, group) {
        float *copy = *copy_of(group) + link->first;
        stream_read(group->stream, copy, group->buffers->outbox, link->first * sizeof *copy,
                    link->count * sizeof *copy);
        links_send(group, link, copy, link->count);
    }
}

static void receive_copies(LinkGroup *group)
{
    FOR_LINKS (link, group) {
        float *copy = *copy_of(group) + link->first;
        links_receive(group, link, copy, link->count, links_request(group));
        links_wait(group);
        stream_write(group->stream, group->buffers->inbox, link->first * sizeof *copy, copy,
                     link->count * sizeof *copy);
        floats_received += link->count;
    }
}

static const TransportType copying_transport = {
    .traits = {"copying", "copying_pairs", .through_host = true},
    .state_bytes = sizeof(float *),
    .test = test,
    .reserve = reserve,
    .send = send_copies,
    .end = receive_copies,
    .release = release,
};

// The linker takes this table in place of the library's.
enum { COPYING = NOTICES + 1 };
const TransportType *const transport_table[MOST_TRANSPORTS + 1] = {&(const TransportType){.traits.name = "auto"},
                                                                   &staged_transport,
                                                                   &peer_transport,
                                                                   &gpu_aware_transport,
                                                                   [COPYING] = &copying_transport,
                                                                   &shared_transport};

// Returns the last energy of a VALID run, with a halo, coupled constraints, virtual sites and a mesh on both ranks.
static double run(const System *system, const Backend *backend, Transport transport)
{
    RunOptions options = runs_options();
    options.placement.backend = backend;
    options.transport = transport;
    options.placement.mesh_ranks = 0;
    options.search_interval = 4;
    options.steps = 7;
    Error error;
    RunResult result;
    Simulation *simulation = simulation_create(system, &options, world, &error);
    assert_true(simulation && simulation_run(simulation, NULL, &result, &error));
    assert_int_equal(simulation_setup(simulation)->transports.pairs[transport], 1);
    simulation_destroy(simulation);
    comm_broadcast(world, 0, &result, sizeof result);
    assert_true(result.verdict.valid);
    return result.last.term[TERM_TOTAL];
}

static void it_carries_a_valid_run(void **state)
{
    System *system = synthetic_system(&(Recipe){
        .seed = 1, .box = box_triclinic(2.3), .mesh_order = 4, .mesh_spacing = 0.15, .sites = true, .all_bonds = true});
    const double right = run(system, &cpu_backend, FALLBACK), rounding = 0.05; // kJ/mol, as in stream_order.c
    assert_int_equal(floats_received, 0);
    for (int streams = 0; streams < 2; streams++) {
        floats_received = groups = releases = 0;
        assert_near(run(system, streams ? &adversary_backend : &cpu_backend, COPYING), right, rounding);
        assert_true(floats_received > 7 * system_atom_count(system));
        assert_int_equal(groups, 8); // both ends of the halo, that of the constraints, the bricks and the transpose
        assert_int_equal(releases, groups);
    }
    system_destroy(system);
}

int main(int argc, char **argv)
{
    world = comm_start();
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_carries_a_valid_run)};
    const int status = runs_configure(argc, argv) || cmocka_run_group_tests(tests, NULL, NULL);
    comm_finish(world);
    return status;
}
