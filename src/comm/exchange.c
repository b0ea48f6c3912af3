#include "comm/exchange.h"

#include "comm/internal.h"
#include "comm/kernels/pack.h"
#include "core/memory.h"

// A side sends in one direction and receives in the other. As they alternate, one message buffer serves for both.
typedef struct {
    int link_count;
    ExchangeLink *links;
    Float4 *staged;
    PackArgs pack;
} Side;

struct Exchange {
    Device *device;
    Stream *stream;
    const Comm *comm;
    Kernel *pack[2], *unpack[2], *find_slots;
    Side sides[2]; // by the direction in which each sends: the owned atoms, then the copies

    Direction direction;
    bool sent;
    int request_count;
    MPI_Request *requests;
};

Exchange *exchange_create(Device *device, Stream *stream, const Comm *comm)
{
    Exchange *exchange = NEW(Exchange, 1);
    *exchange = (Exchange){.device = device, .stream = stream, .comm = comm};
    for (int forces = 0; forces < 2; forces++) {
        exchange->pack[forces] = device_kernel(device, &pack_atoms_code, &(PackFlavour){forces, false}, "Pack, unpack");
        exchange->unpack[forces] =
            device_kernel(device, &pack_atoms_code, &(PackFlavour){forces, true}, "Pack, unpack");
    }
    exchange->find_slots = device_kernel(device, &find_slots_code, NULL, "Domains");
    return exchange;
}

void exchange_destroy(Exchange *exchange)
{
    if (!exchange)
        return;
    free(exchange->sides[0].links);
    free(exchange->sides[1].links);
    free(exchange->requests);
    free(exchange);
}

static void define_side(Exchange *exchange, Stream *stream, const Atoms *atoms, ExchangeSide given, Side *side)
{
    PackArgs *pack = &side->pack;
    PackLink *links = NEW(PackLink, given.link_count);
    RESIZE(side->links, given.link_count);
    side->link_count = pack->count = 0;
    for (int n = 0; n < given.link_count; n++) {
        if (given.links[n].count == 0)
            continue;
        pack->count += given.links[n].count;
        links[side->link_count] = (PackLink){given.links[n].offset, pack->count};
        side->links[side->link_count++] = given.links[n];
    }
    pack->atoms = *atoms;
    pack->indexed = given.ids != NULL;
    if (pack->count > 0) {
        PINNED_RESERVE(exchange->device, side->staged, pack->count);
        DEVICE_RESERVE(exchange->device, pack->message, pack->count);
        DEVICE_RESERVE(exchange->device, pack->links, side->link_count);
        stream_write(stream, pack->links, 0, links, side->link_count * sizeof *links);
    }
    if (pack->count > 0 && pack->indexed) {
        DEVICE_RESERVE(exchange->device, pack->slots, pack->count);
        stream_write(stream, pack->slots, 0, given.ids, pack->count * sizeof *given.ids);
        stream_launch(stream, exchange->find_slots, pack->count, pack);
    }
    free(links);
}

void exchange_define(Exchange *exchange, Stream *stream, const Atoms *atoms, ExchangeSide owned, ExchangeSide copies)
{
    define_side(exchange, stream, atoms, owned, &exchange->sides[EXCHANGE_POSITIONS]);
    define_side(exchange, stream, atoms, copies, &exchange->sides[EXCHANGE_FORCES]);
    exchange->requests = memory_resize(exchange->requests, owned.link_count + copies.link_count, sizeof(MPI_Request));
}

static void post_messages(Exchange *exchange, const Side *side, bool send)
{
    Float4 *part = side->staged;
    for (int n = 0; n < side->link_count; n++) {
        const ExchangeLink *link = &side->links[n];
        MPI_Request *request = &exchange->requests[exchange->request_count++];
        if (send)
            MPI_Isend(part, 4 * link->count, MPI_FLOAT, link->rank, exchange->direction, exchange->comm->mpi, request);
        else
            MPI_Irecv(part, 4 * link->count, MPI_FLOAT, link->rank, exchange->direction, exchange->comm->mpi, request);
        part += link->count;
    }
}

void exchange_begin(Exchange *exchange, Direction direction)
{
    if (!exchange)
        return;
    const Side *source = &exchange->sides[direction];
    exchange->direction = direction;
    exchange->request_count = 0;
    exchange->sent = source->pack.count == 0;
    post_messages(exchange, &exchange->sides[!direction], false);
    if (exchange->sent)
        return;
    stream_launch(exchange->stream, exchange->pack[direction], source->pack.count, &source->pack);
    stream_download(exchange->stream, source->staged, source->pack.message, 0, source->pack.count * sizeof(Float4));
    if (device_info(exchange->device)->synchronous)
        exchange_send(exchange);
}

void exchange_send(Exchange *exchange)
{
    if (!exchange || exchange->sent)
        return;
    stream_wait(exchange->stream);
    post_messages(exchange, &exchange->sides[exchange->direction], true);
    exchange->sent = true;
}

void exchange_end(Exchange *exchange)
{
    exchange_send(exchange);
    MPI_Waitall(exchange->request_count, exchange->requests, MPI_STATUSES_IGNORE);
    const Side *target = &exchange->sides[!exchange->direction];
    if (target->pack.count == 0)
        return;
    stream_upload(exchange->stream, target->pack.message, 0, target->staged, target->pack.count * sizeof(Float4));
    stream_launch(exchange->stream, exchange->unpack[exchange->direction], target->pack.count, &target->pack);
}
