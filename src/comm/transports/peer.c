// From device to device inside a node, with no wait on either host. A rank writes into the other's inbox, and then
// raises the link's flag, which lies after that inbox's messages.
#include <stdio.h>
#include <string.h>

#include "comm/kernels/pack.h"
#include "comm/transports/internal.h"
#include "core/memory.h"

// An inbox that was outgrown stays, because other ranks may still have it open. Each is half as large again as the
// last, so together they take at most twice the room of the one in use.
typedef struct {
    int inbox_count;
    float **inboxes;
    size_t room; // of the last
    struct PeerInbox {
        PeerHandle handle;
        char *inbox;
    } remotes[]; // by rank
} PeerState;

// ---- The test ----

enum { PROBE_ATOMS = 100 };

// What a rank writes into each of the others, in the three ways that an exchange does.
typedef struct {
    float packed[PROBE_ATOMS][3]; // by the packing kernel
    int number;                   // by a copy
    uint32_t flag;
} Probe;

static float probe_value(int sender, int atom, int axis)
{
    return (float)(1 + 3 * (sender * PROBE_ATOMS + atom) + axis);
}

// `handles` has those of the node's ranks' probes, or NULL for a rank that gets none.
static void send_probes(const TransportChoice *choice, const Comm *node, const PeerHandle **handles, const int *numbers)
{
    Device *device = choice->device;
    Float4 atoms[PROBE_ATOMS];
    for (int a = 0; a < PROBE_ATOMS; a++)
        atoms[a] =
            (Float4){probe_value(node->rank, a, 0), probe_value(node->rank, a, 1), probe_value(node->rank, a, 2), 0};
    const PackLink link = {.end = PROBE_ATOMS};
    PackArgs args = {.array = DEVICE_TABLE(device, atoms, PROBE_ATOMS),
                     .links = DEVICE_TABLE(device, &link, 1),
                     .count = PROBE_ATOMS};
    Kernel *pack = device_kernel(device, &pack_atoms_code, NULL, "Pack, unpack");
    const size_t place = node->rank * sizeof(Probe);
    for (int n = 0; n < node->size; n++) {
        char *remote = handles[n] ? peer_open(device, handles[n]) : NULL;
        if (!remote)
            continue;
        args.outbox = (float *)(remote + place);
        stream_launch(choice->stream, pack, (int64_t)PACK_LANES_OF(device_info(device)->team) * PROBE_ATOMS, &args);
        stream_put(choice->stream, remote, place + offsetof(Probe, number), numbers, node->rank * sizeof(int),
                   sizeof(int));
        stream_raise_flag(choice->stream, remote, place + offsetof(Probe, flag), 1);
        peer_close(device, remote);
    }
    device_release(device, pack);
    device_release(device, args.links);
    device_release(device, args.array);
}

// A stream waits only for a flag that has been seen, so a fault cannot hang the run.
static void accept_probes(Stream *stream, int ranks, Probe *probes, int *numbers)
{
    Probe *arrived = stream_read_new(stream, probes, ranks, sizeof *probes);
    for (int n = 0; n < ranks; n++) {
        bool intact = arrived[n].flag == 1;
        for (int a = 0; a < PROBE_ATOMS; a++)
            for (int d = 0; d < 3; d++)
                intact &= arrived[n].packed[a][d] == probe_value(n, a, d);
        if (!intact)
            continue;
        stream_await_flag(stream, probes, n * sizeof *probes + offsetof(Probe, flag), 1);
        stream_write(stream, numbers, n * sizeof *numbers, &arrived[n].number, sizeof *numbers);
    }
    free(arrived);
}

static void copy_number(const TransportChoice *choice, const Comm *node, int *buffer)
{
    struct {
        bool made;
        PeerHandle handle;
    } own = {0}, *offers = memory_allocate(node->size, sizeof own);
    Probe *probes = peer_reserve(choice->device, node->size * sizeof *probes);
    stream_fill(choice->stream, probes, 0, node->size * sizeof *probes);
    stream_wait(choice->stream);
    own.made = node->size > 1 && peer_export(choice->device, probes, &own.handle);
    comm_share(node, &own, offers, sizeof own);
    const PeerHandle **handles = NEW(const PeerHandle *, node->size);
    for (int n = 0; n < node->size; n++)
        handles[n] = n != node->rank && offers[n].made ? &offers[n].handle : NULL;
    if (own.made)
        send_probes(choice, node, handles, buffer);
    MPI_Barrier(node->mpi);
    if (own.made)
        accept_probes(choice->stream, node->size, probes, buffer);
    device_release(choice->device, probes);
    free((void *)handles);
    free(offers);
}

// Collective. It says nothing of a rank on the processor, such as a PME rank with `-pme cpu`.
static void warn_of_fallback(TransportChoice *choice, int left_out)
{
    Error first = {0};
    const PointerKind pointers = device_info(choice->device)->pointers;
    const bool own = pointers == POINTERS_CUDA || pointers == POINTERS_HIP;
    bool *able = NEW(bool, choice->comm->size);
    comm_share(choice->comm, &own, able, sizeof own);
    const bool fine = left_out < 0 || !own || !able[left_out] ||
                      error_set(&first, STATUS_FAILED, "ranks %d and %d", comm_name(choice->comm, choice->comm->rank),
                                comm_name(choice->comm, left_out));
    free(able);
    if (comm_agree(choice->comm, fine, &first))
        return;
    choice->needs = "peer failed inside a node, perhaps because --gpus-per-task or --gpu-bind isolates the GPUs; ";
    if (choice->comm->rank == 0)
        fprintf(
            stderr,
            "Warning: %s share a node but cannot reach each other's GPU memory, so a slower transport replaces peer. "
            "The likely cause is that srun's --gpus-per-task or --gpu-bind isolates the GPUs; use --gpus-per-node.\n",
            first.message);
}

static bool test(TransportChoice *choice, Error *error)
{
    const int left_out = choice_test_node(choice, copy_number);
    snprintf(choice->reason, sizeof choice->reason, "test messages between the devices arrived intact");
    if (!device_info(choice->device)->synchronous)
        choice->needs = "peer needs CUDA or HIP devices of one node that reach each other; ";
    if (!choice->wanted)
        warn_of_fallback(choice, left_out);
    const bool ok =
        left_out < 0 || !choice->wanted ||
        error_set(error, STATUS_BAD_INPUT,
                  "-transport peer does not work between ranks %d and %d: it needs CUDA or HIP devices that can "
                  "reach each other's memory",
                  comm_name(choice->comm, choice->comm->rank), comm_name(choice->comm, left_out));
    return comm_agree(choice->comm, ok, error);
}

// ---- Messages ----

static void export_inbox(LinkGroup *group, Stream *stream)
{
    PeerState *state = group->state;
    ExchangeBuffers *buffers = group->buffers;
    const size_t words = buffers->floats + buffers->link_count;
    if (words > state->room) {
        state->room = words + words / 2;
        RESIZE(state->inboxes, state->inbox_count + 1);
        state->inboxes[state->inbox_count++] = peer_reserve(group->device, state->room * sizeof(float));
    }
    buffers->inbox = state->inboxes[state->inbox_count - 1];
    stream_fill(stream, buffers->inbox, 0, words * sizeof(float));
    stream_wait(stream);
    PeerHandle handle = {0};
    if (!peer_export(group->device, buffers->inbox, &handle))
        error_abort("cannot share a buffer with the other ranks; try -transport staged");
    FOR_LINKS (link, group)
        link->own = (LinkAddress){handle, .offset = link->first * sizeof(float),
                                  .flag = (buffers->floats + (link - group->links)) * sizeof(float)};
}

// Opening takes milliseconds, so an inbox stays open until its owner has replaced it.
static void open_inboxes(LinkGroup *group)
{
    FOR_LINKS (link, group) {
        struct PeerInbox *remote = &((PeerState *)group->state)->remotes[link->rank];
        if (!remote->inbox || memcmp(&remote->handle, &link->other.handle, sizeof remote->handle) != 0) {
            peer_close(group->device, remote->inbox);
            *remote = (struct PeerInbox){link->other.handle, peer_open(group->device, &link->other.handle)};
        }
        if (!remote->inbox)
            error_abort("cannot open a buffer of rank %d; try -transport staged", comm_name(group->comm, link->rank));
        link->destination = remote->inbox + link->other.offset;
    }
}

// A link's flag is raised in every other transfer, and not again before its stream has seen it. So two values in turn
// are enough, and with those the steps repeat, as a graph needs.
static uint32_t flag_value(const ExchangeBuffers *buffers)
{
    return 1 + buffers->number / 2 % 2;
}

static void *remote_inbox(const LinkGroup *group, const Connection *link)
{
    return ((PeerState *)group->state)->remotes[link->rank].inbox;
}

static void copy_message(const LinkGroup *group, const Connection *link)
{
    stream_put(group->stream, remote_inbox(group, link), link->other.offset, group->buffers->outbox, link->own.offset,
               link->count * sizeof(float));
}

static void put(LinkGroup *group)
{
    FOR_LINKS (link, group) {
        if (!group->buffers->delivered)
            copy_message(group, link);
        stream_raise_flag(group->stream, remote_inbox(group, link), link->other.flag, flag_value(group->buffers));
    }
}

static void await_flags(LinkGroup *group)
{
    FOR_LINKS (link, group)
        stream_await_flag(group->stream, group->buffers->inbox, link->own.flag, flag_value(group->buffers));
}

static void close_inboxes(LinkGroup *group)
{
    for (int rank = 0; rank < group->comm->size; rank++)
        peer_close(group->device, ((PeerState *)group->state)->remotes[rank].inbox);
}

static void release(LinkGroup *group)
{
    const PeerState *state = group->state;
    for (int n = 0; n < state->inbox_count; n++)
        device_release(group->device, state->inboxes[n]);
    free((void *)state->inboxes);
}

const TransportType peer_transport = {
    .traits = {"peer", "peer_pairs", .in_stream_order = true},
    .inside_node = true,
    .by_hosts = &peer_by_hosts_transport,
    .state_bytes = sizeof(PeerState),
    .state_bytes_per_rank = sizeof(struct PeerInbox),
    .test = test,
    .reserve = export_inbox,
    .open = open_inboxes,
    .begin = put,
    .end = await_flags,
    .send_receipt = put,
    .await_receipt = await_flags,
    .close = close_inboxes,
    .release = release,
};

// ---- The same, driven by the hosts ----
//
// This is what a GPU-aware MPI does inside a node. The sender waits for its packing, copies the message, waits for the
// copy, and then tells the receiver through MPI.

static void open_for_copies(LinkGroup *group)
{
    open_inboxes(group);
    FOR_LINKS (link, group)
        link->destination = NULL;
}

static void expect_notices(LinkGroup *group)
{
    FOR_LINKS (link, group)
        links_receive(group, link, NULL, 0, links_request(group));
}

static void send_notices(LinkGroup *group)
{
    FOR_LINKS (link, group)
        links_send(group, link, NULL, 0);
}

static void copy_and_tell(LinkGroup *group)
{
    FOR_LINKS (link, group)
        copy_message(group, link);
    stream_wait(group->stream);
    send_notices(group);
}

const TransportType peer_by_hosts_transport = {
    .traits = {"peer"},
    .inside_node = true,
    .state_bytes = sizeof(PeerState),
    .state_bytes_per_rank = sizeof(struct PeerInbox),
    .reserve = export_inbox,
    .open = open_for_copies,
    .expect = expect_notices,
    .send = copy_and_tell,
    .arrived = links_test,
    .end = links_wait,
    .send_receipt = send_notices,
    .await_receipt = expect_notices,
    .close = close_inboxes,
    .release = release,
};
