// The choice of a transport, and MPI's use of the buffers of a device that works behind the host's back. Run on 3
// ranks. The adversary's buffers are host memory, so it can pass for a CUDA device under an MPI that supports CUDA.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "backends/backend.h"
#include "comm/exchange.h"
#include "core/memory.h"
#include "devices/adversary.h"
#include "mpi/peers.h"
#include "support/runs.h"
#include "support/transports.h"

enum { RANKS = 3, PAIRS = 3 };

static Comm *world;
static Backend like_cuda;
static PointerKind pointers = POINTERS_CUDA;
static bool mpi_claims_cuda, mpi_claims_rocm, mpi_damages, share;
static int test_messages;
static Transport routes[RANKS];
static TransportSummary summary;
static Error error;

static char said[1024]; // on standard error, during the last choice

// These take the place of the library's.
#ifdef MPICH_VERSION
int MPIX_GPU_query_support(int gpu_type, int *is_supported)
{
    *is_supported = (gpu_type == 0 && mpi_claims_cuda) || (gpu_type == 2 && mpi_claims_rocm);
    return MPI_SUCCESS;
}
#else
int MPIX_Query_cuda_support(void)
{
    return mpi_claims_cuda;
}

int MPIX_Query_rocm_support(void)
{
    return mpi_claims_rocm;
}
#endif

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own names
int MPI_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status)
{
    const int result =
        PMPI_Sendrecv(out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status);
    test_messages++;
    if (mpi_damages && in_count > 1000 && comm_rank(world) == 1)
        ((int *)in)[in_count - 1] ^= 1;
    return result;
}

static DeviceInfo with_pointers(int index, int threads)
{
    DeviceInfo info = adversary_backend.device_info(index, threads);
    info.pointers = pointers;
    return info;
}

static bool choose(const Backend *backend, Transport wanted)
{
    Device *device = device_open(backend, 0, 1, &error);
    FILE *capture = tmpfile();
    const int terminal = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    const bool ok =
        transport_choose(device, device_stream(device, "local", false), world, wanted, share, routes, &summary, &error);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
    memset(said, 0, sizeof said);
    assert_true(pread(fileno(capture), said, sizeof said - 1, 0) >= 0);
    fclose(capture);
    device_close(device);
    return ok;
}

static bool only_rank_0_said(const char *text)
{
    return (strstr(said, text) != NULL) == (comm_rank(world) == 0);
}

static void chosen(const Backend *backend, Transport wanted, Transport got, const char *reason)
{
    assert_true(choose(backend, wanted));
    assert_int_equal(summary.pairs[got], PAIRS);
    assert_non_null(strstr(summary.reason, reason));
}

static void refused(const Backend *backend, Transport wanted, const char *cause)
{
    assert_false(choose(backend, wanted));
    assert_int_equal(error.status, STATUS_BAD_INPUT);
    assert_non_null(strstr(error.message, cause));
}

static void an_mpi_without_cuda_gets_no_device_pointer(void **state)
{
    chosen(&like_cuda, TRANSPORT_AUTO, STAGED,
           "--gpu-bind isolates the GPUs; this MPI does not report support for CUDA");
    assert_true(only_rank_0_said("Warning: ranks 0 and 1 share a node"));
    assert_true(summary.through_host);
    refused(&like_cuda, PEER, "between ranks 0 and 1");
    mpi_claims_cuda = true;
    refused(&adversary_backend, GPU_AWARE, "cannot take the buffers");
    assert_int_equal(test_messages, 0);
}

static void mpi_is_asked_about_the_devices_own_api(void **state)
{
    mpi_claims_cuda = true;
    pointers = POINTERS_HIP;
    chosen(&like_cuda, TRANSPORT_AUTO, STAGED, "does not report support for ROCm");
    mpi_claims_rocm = true;
    chosen(&like_cuda, TRANSPORT_AUTO, GPU_AWARE, "intact");
    assert_true(only_rank_0_said("lacks ROCm support"));
    pointers = POINTERS_LEVEL_ZERO;
    chosen(&like_cuda, TRANSPORT_AUTO, STAGED, "does not report support for Level Zero");
    chosen(&like_cuda, GPU_AWARE, GPU_AWARE, "asks");
    pointers = POINTERS_CUDA;
}

static void the_user_may_vouch_for_an_mpi(void **state)
{
    mpi_claims_cuda = false;
    chosen(&like_cuda, GPU_AWARE, GPU_AWARE, "asks");
    assert_true(only_rank_0_said("use -transport staged"));
    setenv("GMX_FORCE_GPU_AWARE_MPI", "1", 1);
    chosen(&like_cuda, TRANSPORT_AUTO, GPU_AWARE, "intact");
    mpi_damages = true;
    chosen(&like_cuda, TRANSPORT_AUTO, STAGED, "damaged");
    unsetenv("GMX_FORCE_GPU_AWARE_MPI");
}

static void a_claim_of_support_is_tested(void **state)
{
    mpi_claims_cuda = mpi_damages = true;
    chosen(&like_cuda, TRANSPORT_AUTO, STAGED, "damaged");
    refused(&like_cuda, GPU_AWARE, "damaged");
    assert_true(test_messages > 0);
    mpi_damages = false;
    chosen(&like_cuda, TRANSPORT_AUTO, GPU_AWARE, "intact");
    chosen(&like_cuda, STAGED, STAGED, "asks");
}

static void each_pair_has_its_own(void **state)
{
    chosen(&cpu_backend, TRANSPORT_AUTO, GPU_AWARE, "host memory");
    assert_string_equal(said, "");
    assert_true(choose(comm_rank(world) == 0 ? &like_cuda : &cpu_backend, TRANSPORT_AUTO));
    assert_null(strstr(said, "Warning"));
    assert_true(choose(comm_rank(world) == 2 ? &adversary_backend : &cpu_backend, TRANSPORT_AUTO));
    assert_true(summary.pairs[GPU_AWARE] == 1 && summary.pairs[STAGED] == 2);
}

static void *refuse_pin(Context *context, void *host, size_t bytes)
{
    return NULL;
}

static void staged_pairs_share_memory_where_both_ends_can(void **state)
{
    chosen(&adversary_backend, STAGED, STAGED, "asks");
    assert_int_equal(summary.shared_pairs, 0);
    share = true;
    chosen(&adversary_backend, TRANSPORT_AUTO, STAGED, "through shared memory");
    assert_int_equal(summary.shared_pairs, PAIRS);
    chosen(&cpu_backend, TRANSPORT_AUTO, STAGED, "through shared memory");
    chosen(&cpu_backend, GPU_AWARE, GPU_AWARE, "asks");

    Backend unable = adversary_backend;
    unable.pin = refuse_pin;
    chosen(comm_rank(world) == 2 ? &unable : &adversary_backend, STAGED, STAGED, "asks");
    assert_int_equal(summary.shared_pairs, 1);
    assert_int_equal(routes[comm_rank(world) == 0], comm_rank(world) == 2 ? STAGED : SHARED);
}

static double final_energy(const System *system, const Backend *backend, Transport transport)
{
    RunOptions options = runs_options();
    options.placement.backend = backend;
    options.transport = transport;
    options.share_memory = share;
    options.placement.mesh_ranks = 1;
    options.search_interval = 4;
    Trajectory run = runs_integrate(system, options, world, 3);
    double energy = run.result.last.term[TERM_TOTAL];
    trajectory_free(&run);
    comm_broadcast(world, 0, &energy, sizeof energy);
    return energy;
}

// Coupled constraints make exchanges that go the same way twice in a row.
static void mpi_never_touches_a_buffer_too_soon(void **state)
{
    System *system = synthetic_system(&(Recipe){
        .seed = 1, .box = box_triclinic(2.3), .mesh_order = 4, .mesh_spacing = 0.15, .sites = true, .all_bonds = true});
    share = false;
    const double right = final_energy(system, &cpu_backend, STAGED);
    const double rounding = 0.05; // kJ/mol, as in stream_order.c
    mpi_claims_cuda = true;
    for (int shuffled = 0; shuffled < 2; shuffled++) {
        if (shuffled)
            adversary_follow((Policy){.order = ORDER_RANDOM, .seed = 1});
        share = false;
        assert_near(final_energy(system, &like_cuda, GPU_AWARE), right, rounding);
        assert_near(final_energy(system, &like_cuda, STAGED), right, rounding);
        share = true;
        assert_near(final_energy(system, &like_cuda, STAGED), right, rounding);
    }

    // Rank 2 cannot share, so the others have links of two kinds.
    Backend unable = cpu_backend;
    unable.pin = refuse_pin;
    assert_near(final_energy(system, comm_rank(world) == 2 ? &unable : &cpu_backend, TRANSPORT_AUTO), right, rounding);
    system_destroy(system);
}

static void raise_nothing(Context *context, void *stream, void *remote, size_t offset, uint32_t value)
{
}

static void launch_nothing(Context *context, void *stream, void *kernel, int teams, const void *args)
{
}

// Its copies arrive, but not its flags, or not the stores of its kernels.
static void a_faulty_peer_is_noticed(void **state)
{
    Backend faulty = *cpu_with_peers();
    PeerCalls calls = *faulty.peer;
    faulty.peer = &calls;
    calls.raise_flag = comm_rank(world) == 1 ? raise_nothing : calls.raise_flag;
    refused(&faulty, PEER, "between ranks 0 and 1");
    faulty = *cpu_with_peers();
    faulty.launch = comm_rank(world) == 1 ? launch_nothing : faulty.launch;
    refused(&faulty, PEER, "between ranks 0 and 1");
}

static void peers_get_the_same_answer(void **state)
{
    System *system = synthetic_system(&(Recipe){
        .seed = 1, .box = box_triclinic(2.3), .mesh_order = 4, .mesh_spacing = 0.15, .sites = true, .all_bonds = true});
    const Backend *peers = cpu_with_peers();
    chosen(peers, TRANSPORT_AUTO, PEER, "between the devices");
    assert_false(summary.through_host);
    const double right = final_energy(system, &cpu_backend, GPU_AWARE), rounding = 0.05;
    assert_near(final_energy(system, peers, PEER), right, rounding);
    assert_near(final_energy(system, comm_rank(world) == 1 ? &cpu_backend : peers, TRANSPORT_AUTO), right, rounding);
    system_destroy(system);
}

// Round a ring, forward and back, in many pieces, in one of the greatest length, and in a short one.
static bool send_round_ring(Exchange *exchange, Stream *stream, int divisor)
{
    const int lengths[RANKS] = {150001 / divisor, (1 << 16) / divisor, 5}, me = comm_rank(world);
    const int next = (me + 1) % RANKS, last = (me + 2) % RANKS;
    exchange_define_blocks(exchange, (ExchangeSide){1, &(ExchangeLink){.rank = next, .count = lengths[me]}, NULL},
                           (ExchangeSide){1, &(ExchangeLink){.rank = last, .count = lengths[last]}, NULL});
    int *words = NEW(int, 4 * lengths[0]);
    bool right = true;
    for (int round = 0; round < 3; round++) {
        const bool back = round % 2;
        const int out = 4 * lengths[back ? last : me], in = 4 * lengths[back ? me : last];
        for (int w = 0; w < out; w++)
            words[w] = 16 * w + 4 * round + me;
        stream_write(stream, exchange_outbox(exchange, back), 0, words, out * sizeof *words);
        exchange_begin_blocks(exchange, back);
        exchange_end(exchange);
        stream_read(stream, words, exchange_inbox(exchange, back), 0, in * sizeof *words);
        for (int w = 0; w < in; w++)
            right &= words[w] == 16 * w + 4 * round + (back ? next : last);
    }
    free(words);
    return comm_agree(world, right, &error);
}

// The buffers are outgrown, and then too large.
static void long_messages_arrive_whole(void **state)
{
    const Transport ways[2][RANKS] = {{STAGED, STAGED, STAGED}, {SHARED, SHARED, SHARED}};
    Device *device = device_open(&adversary_backend, 0, 1, &error);
    Stream *stream = device_stream(device, "local", false);
    for (int way = 0; way < 2; way++) {
        Exchange *exchange = exchange_create(device, stream, world, ways[way]);
        assert_true(send_round_ring(exchange, stream, 100));
        assert_true(send_round_ring(exchange, stream, 1));
        assert_true(send_round_ring(exchange, stream, 10));
        exchange_destroy(exchange);
    }
    device_close(device);
}

// Rank 0 sends twice in a row to rank 1 by shared memory, and to rank 2 by MPI. They are late to take the first.
static void a_second_message_does_not_overwrite_the_first(void **state)
{
    const int me = comm_rank(world);
    const Transport mixed[RANKS] = {me == 1 ? SHARED : STAGED, SHARED, STAGED};
    const ExchangeLink to[] = {{.rank = 1, .count = 1}, {.rank = 2, .count = 1}}, from = {.rank = 0, .count = 1};
    Device *device = device_open(&cpu_backend, 0, 1, &error);
    Stream *stream = device_stream(device, "local", false);
    Exchange *exchange = exchange_create(device, stream, world, mixed);
    const Float4 sent[2] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    Float4 *array = DEVICE_TABLE(device, sent, 2), got;
    exchange_define(exchange, stream, &(Atoms){0}, (ExchangeSide){me ? 0 : 2, to, NULL},
                    (ExchangeSide){me ? 1 : 0, &from, NULL});
    bool right = true;
    for (int round = 0; round < 2; round++) {
        const Float4 values[2] = {sent[round], sent[!round]};
        if (me == 0)
            stream_write(stream, array, 0, values, sizeof values);
        exchange_begin_vectors(exchange, array);
        if (me > 0 && round == 0)
            nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
        exchange_end(exchange);
        stream_read(stream, &got, array, 0, sizeof got);
        right &= got.z == values[me == 2].z;
    }
    exchange_destroy(exchange);
    device_close(device);
    assert_true(comm_agree(world, right, &error));
}

// Many in a row, so that a quick rank starts the next while a slow one is still in the last.
static void deliveries_do_not_mix(void **state)
{
    const int me = comm_rank(world);
    bool right = true;
    for (int round = 0; round < 12; round++) {
        int counts[RANKS], items[2 * RANKS], sent = 0;
        for (int to = 0; to < RANKS; to++)
            for (counts[to] = 0; counts[to] < (round + me + 2 * to) % 3; counts[to]++)
                items[sent++] = 100 * round + 10 * me + to;
        int *received = comm_deliver(world, items, sizeof *items, counts);
        for (int from = 0, next = 0; from < RANKS; from++) {
            right &= counts[from] == (round + from + 2 * me) % 3;
            for (int n = 0; n < counts[from]; n++)
                right &= received[next++] == 100 * round + 10 * from + me;
        }
        free(received);
    }
    assert_true(comm_agree(world, right, &error));
}

int main(int argc, char **argv)
{
    world = comm_start();
    like_cuda = adversary_backend;
    like_cuda.device_info = with_pointers;
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_mpi_without_cuda_gets_no_device_pointer),
                                       cmocka_unit_test(mpi_is_asked_about_the_devices_own_api),
                                       cmocka_unit_test(the_user_may_vouch_for_an_mpi),
                                       cmocka_unit_test(a_claim_of_support_is_tested),
                                       cmocka_unit_test(each_pair_has_its_own),
                                       cmocka_unit_test(staged_pairs_share_memory_where_both_ends_can),
                                       cmocka_unit_test(mpi_never_touches_a_buffer_too_soon),
                                       cmocka_unit_test(a_faulty_peer_is_noticed),
                                       cmocka_unit_test(peers_get_the_same_answer),
                                       cmocka_unit_test(long_messages_arrive_whole),
                                       cmocka_unit_test(a_second_message_does_not_overwrite_the_first),
                                       cmocka_unit_test(deliveries_do_not_mix)};
    const int status = runs_configure(argc, argv) || cmocka_run_group_tests(tests, NULL, NULL);
    comm_finish(world);
    return status;
}
