// Between the devices of any nodes through NCCL or RCCL, with no wait on either host. A message leaves the outbox and
// reaches the inbox in the order of each rank's stream, so it needs no receipt. It is used only where it is asked for.
#include "backends/nccl.h"

#include "comm/transports/internal.h"
#include "core/memory.h"

// Collective. NULL on all ranks, or on none.
static NcclGroup *connect_ranks(Device *device, const Comm *comm, Error *error)
{
    NcclId id = {0};
    if (!comm_agree(comm, nccl_load(device, error) && (comm->rank > 0 || nccl_new_id(&id, error)), error))
        return NULL;
    comm_broadcast(comm, 0, &id, sizeof id);
    NcclGroup *group = nccl_join(id, comm->rank, comm->size, error);
    return comm_agree(comm, group != NULL, error) ? group : NULL;
}

// Each rank sends to the next.
static bool ring_works(const TransportChoice *choice, NcclGroup *group)
{
    enum { FLOATS = 1000 };
    const int ranks = choice->comm->size, me = choice->comm->rank, before = (me + ranks - 1) % ranks;
    float numbers[2 * FLOATS] = {0};
    for (int n = 0; n < FLOATS; n++)
        numbers[n] = (float)(me + n + 1);
    float *buffer = DEVICE_TABLE(choice->device, numbers, 2 * FLOATS);
    const NcclMessage messages[] = {{buffer, FLOATS, (me + 1) % ranks, true}, {buffer + FLOATS, FLOATS, before, false}};
    stream_transfer(choice->stream, group, messages, LENGTH(messages));
    stream_read(choice->stream, numbers, buffer, 0, sizeof numbers);
    device_release(choice->device, buffer);
    bool intact = true;
    for (int n = 0; n < FLOATS; n++)
        intact &= numbers[FLOATS + n] == (float)(before + n + 1);
    return intact;
}

static bool test(TransportChoice *choice, Error *error)
{
    if (!choice->wanted)
        return true;
    Error why = {0};
    NcclGroup *group = connect_ranks(choice->device, choice->comm, &why);
    const bool works =
        group &&
        comm_agree(choice->comm,
                   ring_works(choice, group) || error_set(&why, STATUS_FAILED, "a test message arrived damaged"), &why);
    if (group)
        nccl_leave(choice->device, group);
    for (int r = 0; works && r < choice->comm->size; r++)
        choice->routes[r] = choice->tested;
    return works || error_set(error, STATUS_BAD_INPUT, "-transport nccl is not available: %s%s", why.message,
                              why.status == STATUS_FAILED ? "; each rank needs a GPU of its own" : "");
}

static void join(Device *device, const Comm *comm)
{
    Comm *own = (Comm *)comm;
    Error error;
    if (own->library_users++ == 0 && !(own->library = connect_ranks(device, comm, &error)))
        error_abort("%s", error.message);
}

static void leave(Device *device, const Comm *comm)
{
    Comm *own = (Comm *)comm;
    if (--own->library_users == 0)
        nccl_leave(device, own->library);
}

// A rank's sends and receives must be one operation, or two ranks that send to each other would both wait.
static void transfer(const LinkGroup *from, const LinkGroup *to)
{
    NcclMessage *messages = NEW(NcclMessage, from->count + to->count), *next = messages;
    FOR_LINKS (link, from)
        *next++ = (NcclMessage){from->buffers->outbox + link->first, link->count, link->rank, true};
    FOR_LINKS (link, to)
        *next++ = (NcclMessage){to->buffers->inbox + link->first, link->count, link->rank, false};
    stream_transfer(from->stream, from->comm->library, messages, from->count + to->count);
    free(messages);
}

static void receive_only(LinkGroup *group)
{
    if (group->opposite->count == 0)
        transfer(group->opposite, group);
}

static void send_and_receive(LinkGroup *group)
{
    transfer(group, group->opposite);
}

const TransportType nccl_transport = {
    .traits = {"nccl", "nccl_pairs", .in_stream_order = true, .collective = true},
    .test = test,
    .join = join,
    .leave = leave,
    .expect = receive_only,
    .begin = send_and_receive,
};
