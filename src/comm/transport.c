#include "comm/transport.h"

#include <stdio.h>
#include <string.h>

#include "backends/peer.h"
#include "backends/segment.h"
#include "comm/internal.h"
#include "core/memory.h"

const char *transport_name(Transport transport)
{
    static const char *const names[TRANSPORT_COUNT] = {"auto", "staged", "peer", "gpu-aware", "staged"};
    return names[transport];
}

// ---- Inside a node ----

typedef struct {
    int rank; // in the whole group
    bool made;
    PeerHandle handle;
    int segment;
} Offer;

// A test in which each rank of a node has a buffer with a place for each, and its own number, plus 1, in its own place.
// It copies that to the same place in every other's buffer.
typedef struct {
    Device *device;
    Stream *stream;
    Comm *node;
    int *buffer;
    Offer own, *offers;
} Trial;

static void try_peers(Trial *trial)
{
    const int me = comm_rank(trial->node);
    trial->own.made = peer_export(trial->device, trial->buffer, &trial->own.handle);
    comm_share(trial->node, &trial->own, trial->offers, sizeof(Offer));
    for (int n = 0; n < comm_size(trial->node); n++) {
        const Offer *offer = &trial->offers[n];
        void *remote = n != me && offer->made && trial->own.made ? peer_open(trial->device, &offer->handle) : NULL;
        if (remote)
            stream_put(trial->stream, remote, me * sizeof(int), trial->buffer, me * sizeof(int), sizeof(int));
        peer_close(trial->device, remote);
    }
    MPI_Barrier(trial->node->mpi);
}

static void try_segments(Trial *trial)
{
    const int me = comm_rank(trial->node);
    Segment own, other = {0};
    if (segment_create(trial->device, sizeof(int), &own))
        stream_read(trial->stream, own.address, trial->buffer, me * sizeof(int), sizeof(int));
    trial->own.segment = segment_id(&own);
    comm_share(trial->node, &trial->own, trial->offers, sizeof(Offer));
    for (int n = 0; n < comm_size(trial->node); n++)
        if (n != me && segment_follow(trial->device, trial->offers[n].segment, &other)) {
            stream_write(trial->stream, trial->buffer, n * sizeof(int), other.address, sizeof(int));
            segment_close(trial->device, &other);
        }
    MPI_Barrier(trial->node->mpi);
    segment_close(trial->device, &own);
}

// Gives `transport`, peer or shared, to the staged pairs between which a test message arrives both ways. Returns a rank
// of the node that stays staged, or -1.
static int route_inside_node(Device *device, Stream *stream, const Comm *comm, Transport transport, Transport *routes)
{
    Comm *node = comm_node(comm);
    const int ranks = comm_size(node), me = comm_rank(node);
    int *numbers = NEW(int, ranks), left_out = -1;
    numbers[me] = me + 1;
    Trial trial = {device, stream, node, DEVICE_TABLE(device, numbers, ranks), {.rank = comm->rank}, NEW(Offer, ranks)};
    (transport == TRANSPORT_PEER ? try_peers : try_segments)(&trial);

    int *all = NEW(int, (size_t)ranks *ranks);
    stream_read(stream, numbers, trial.buffer, 0, ranks * sizeof *numbers);
    comm_share(node, numbers, all, ranks * sizeof *numbers);
    for (int n = ranks - 1; n >= 0; n--) {
        const int rank = trial.offers[n].rank;
        if (n == me || routes[rank] != TRANSPORT_STAGED)
            continue;
        if (numbers[n] == n + 1 && all[n * ranks + me] == me + 1)
            routes[rank] = transport;
        else
            left_out = rank;
    }
    free(all);
    free(trial.offers);
    free(numbers);
    comm_destroy(node);
    return left_out;
}

// ---- GPU-aware ----

// An extension of Open MPI, MPICH and their descendants. It is weak so that the library that runs answers, if it can.
extern int MPIX_Query_cuda_support(void) __attribute__((weak)); // NOLINT(readability-redundant-declaration)

// An MPI that does not know device pointers crashes on them, so it is asked before it is tested.
static const char *obstacle_to_gpu_aware(const Device *device)
{
    if (device_info(device)->synchronous)
        return NULL;
    if (!peer_is_offered(device))
        return "MPI can take the buffers of the cuda and cpu back ends only";
    return MPIX_Query_cuda_support && MPIX_Query_cuda_support() ? NULL : "this MPI does not report support for CUDA";
}

// Each rank sends to those 1, 2, 4... places on, which takes in its own node and others. MPI has different protocols
// for short and long messages, so both are tried.
static bool gpu_aware_works(Device *device, Stream *stream, const Comm *able)
{
    enum { SHORT = 4, LONG = 1 << 16, WORDS = SHORT + LONG };
    int *words = NEW(int, WORDS);
    for (int w = 0; w < WORDS; w++)
        words[w] = ~(able->rank ^ w);
    int *outbox = DEVICE_TABLE(device, words, WORDS), *inbox = DEVICE_TABLE(device, words, WORDS);
    stream_wait(stream); // which ends the run if the device has failed
    bool intact = true;
    for (int distance = 1; distance < able->size; distance *= 2) {
        const int to = (able->rank + distance) % able->size, from = (able->rank + able->size - distance) % able->size;
        for (int first = 0, count = SHORT; first < WORDS; first += count, count = LONG)
            MPI_Sendrecv(outbox + first, count, MPI_INT, to, TAG_TEST, inbox + first, count, MPI_INT, from, TAG_TEST,
                         able->mpi, MPI_STATUS_IGNORE);
        stream_read(stream, words, inbox, 0, WORDS * sizeof *words);
        for (int w = 0; w < WORDS; w++)
            intact &= words[w] == ~(from ^ w);
    }
    free(words);
    return intact;
}

// Routes the staged pairs whose two ends can do without staging. False, with the reason, if any rank cannot.
static bool find_gpu_aware(Device *device, Stream *stream, const Comm *comm, Transport *routes, Error *why)
{
    const char *obstacle = obstacle_to_gpu_aware(device);
    Comm *able = comm_subset(comm, !obstacle);
    if (able && !comm_agree(able, gpu_aware_works(device, stream, able), why))
        obstacle = "a test message that MPI took from a device arrived damaged";
    comm_destroy(able);

    bool *works = NEW(bool, comm->size);
    comm_share(comm, &(bool){!obstacle}, works, sizeof *works);
    for (int r = 0; r < comm->size; r++)
        if (routes[r] == TRANSPORT_STAGED && works[r] && !obstacle)
            routes[r] = TRANSPORT_GPU_AWARE;
    free(works);
    return comm_agree(comm, !obstacle || error_set(why, STATUS_BAD_INPUT, "%s", obstacle), why);
}

// ---- The choice ----

static void count_pairs(const Comm *comm, const Transport *routes, TransportSummary *summary)
{
    double pairs[TRANSPORT_COUNT] = {0};
    for (int r = 0; r < comm->rank; r++)
        pairs[routes[r]]++;
    comm_sum(comm, pairs, TRANSPORT_COUNT);
    summary->shared_pairs = (int64_t)pairs[TRANSPORT_SHARED];
    pairs[TRANSPORT_STAGED] += pairs[TRANSPORT_SHARED];
    for (int t = 0; t < TRANSPORT_SHARED; t++)
        summary->pairs[t] = (int64_t)pairs[t];
}

// Puts the refusal of the first rank that had one, if any, in `text`.
static void describe_refusal(const Comm *comm, bool refused, const Error *refusal, char text[REFUSAL_LENGTH])
{
    Error first = {0};
    if (refused)
        error_set(&first, STATUS_FAILED, "on rank %d, %.150s", comm_rank(comm), refusal->message);
    if (!comm_agree(comm, !refused, &first))
        snprintf(text, REFUSAL_LENGTH, "%.*s", REFUSAL_LENGTH - 1, first.message);
}

static void route_through_segments(Device *device, Stream *stream, const Comm *comm, Transport *routes,
                                   TransportSummary *summary)
{
    const int left_out = route_inside_node(device, stream, comm, TRANSPORT_SHARED, routes);
    Error refusal;
    describe_refusal(comm, segment_take_refusal(device, &refusal), &refusal, summary->sharing_refused);
    if (*summary->sharing_refused)
        return;
    error_set(&refusal, STATUS_FAILED, "the segments of rank %d are out of sight, as in another IPC namespace",
              left_out);
    describe_refusal(comm, left_out >= 0, &refusal, summary->sharing_refused);
}

void transport_review(Device *device, const Comm *comm, TransportSummary *summary)
{
    Error refusal;
    describe_refusal(comm, segment_take_refusal(device, &refusal), &refusal, summary->sharing_lost);
}

// `why` tells what ruled out gpu-aware, if anything did.
static void explain(const Device *device, Transport wanted, const Error *why, TransportSummary *summary)
{
    const bool cpu = device_info(device)->synchronous, aware = summary->pairs[TRANSPORT_GPU_AWARE] > 0;
    const bool chosen = wanted != TRANSPORT_STAGED && wanted != TRANSPORT_GPU_AWARE;
    const bool all_peers = summary->pairs[TRANSPORT_STAGED] == 0 && !aware;
    const char *reason = wanted == TRANSPORT_STAGED      ? "-transport asks for it"
                         : wanted == TRANSPORT_GPU_AWARE ? "-transport asks for it, and test messages arrived intact"
                         : all_peers                     ? "test messages between the devices arrived intact"
                         : *why->message                 ? why->message
                         : !aware                        ? "test messages through shared memory arrived intact"
                         : cpu                           ? "a CPU's buffers are host memory, and need no staging"
                                                         : "MPI delivered test messages from the devices intact";
    snprintf(summary->reason, sizeof summary->reason, "%s%.120s",
             chosen && !all_peers && !cpu ? "peer needs CUDA devices of one node that reach each other; " : "", reason);
}

bool transport_choose(Device *device, Stream *stream, const Comm *comm, Transport wanted, bool share, Transport *routes,
                      TransportSummary *summary, Error *error)
{
    *summary = (TransportSummary){0};
    for (int r = 0; r < comm_size(comm); r++)
        routes[r] = TRANSPORT_STAGED;
    if (comm_size(comm) == 1)
        return true;

    if (wanted == TRANSPORT_AUTO || wanted == TRANSPORT_PEER) {
        const int left_out = route_inside_node(device, stream, comm, TRANSPORT_PEER, routes);
        if (left_out >= 0 && wanted == TRANSPORT_PEER)
            error_set(error, STATUS_BAD_INPUT,
                      "-transport peer does not work between ranks %d and %d: it needs CUDA devices that can reach "
                      "each other's memory",
                      comm->rank, left_out);
        if (!comm_agree(comm, left_out < 0 || wanted == TRANSPORT_AUTO, error))
            return false;
    }
    count_pairs(comm, routes, summary);
    if (wanted == TRANSPORT_PEER && summary->pairs[TRANSPORT_PEER] == 0)
        return error_set(error, STATUS_BAD_INPUT, "-transport peer works inside a node, but no two ranks share one");

    if (share && wanted != TRANSPORT_GPU_AWARE && summary->pairs[TRANSPORT_STAGED] > 0) {
        route_through_segments(device, stream, comm, routes, summary);
        count_pairs(comm, routes, summary);
    }

    Error why = {0};
    if (wanted != TRANSPORT_STAGED && summary->pairs[TRANSPORT_STAGED] > summary->shared_pairs) {
        if (!find_gpu_aware(device, stream, comm, routes, &why) && wanted == TRANSPORT_GPU_AWARE)
            return error_set(error, STATUS_BAD_INPUT, "-transport gpu-aware is not available: %s", why.message);
        count_pairs(comm, routes, summary);
    }

    explain(device, wanted, &why, summary);
    return true;
}
