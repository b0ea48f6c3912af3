#include "comm/exchange.h"

#include "comm/kernels/pack.h"
#include "comm/mailbox.h"
#include "core/memory.h"

enum { OWNED, COPIES, NEITHER };
enum { ATOM_FLOATS = sizeof(Vec3) / sizeof(float), BLOCK_FLOATS = sizeof(Float4) / sizeof(float) };

struct Exchange {
    Device *device;
    Stream *stream;
    const Comm *comm;
    const Transport *routes;
    Kernel *pack, *unpack, *find_slots;
    Mailbox mailbox[2]; // OWNED and COPIES
    PackArgs args[2];
    bool defined;

    // The latest exchange.
    int source;
    uint32_t number;
    bool sent, received;
};

Exchange *exchange_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes)
{
    Exchange *exchange = NEW(Exchange, 1);
    *exchange = (Exchange){
        .device = device,
        .stream = stream,
        .comm = comm,
        .routes = routes,
        .pack = device_kernel(device, &pack_atoms_code, NULL, "Pack, unpack"),
        .unpack = device_kernel(device, &unpack_atoms_code, NULL, "Pack, unpack"),
        .find_slots = device_kernel(device, &find_slots_code, NULL, "Domains"),
    };
    for (int end = OWNED; end <= COPIES; end++)
        exchange->mailbox[end] = (Mailbox){
            .device = device, .stream = stream, .comm = comm, .tag = end, .remotes = NEW(Remote, comm_size(comm))};
    return exchange;
}

void exchange_destroy(Exchange *exchange)
{
    if (!exchange)
        return;
    mailbox_disconnect(&exchange->mailbox[OWNED]);
    mailbox_disconnect(&exchange->mailbox[COPIES]);
    if (exchange->defined)
        MPI_Barrier(exchange->comm->mpi);
    for (int end = OWNED; end <= COPIES; end++) {
        mailbox_destroy(&exchange->mailbox[end]);
        device_release(exchange->device, exchange->args[end].links);
        device_release(exchange->device, exchange->args[end].slots);
    }
    device_release(exchange->device, exchange->pack);
    device_release(exchange->device, exchange->unpack);
    device_release(exchange->device, exchange->find_slots);
    free(exchange);
}

static void define_packing(Exchange *exchange, Stream *stream, const Atoms *atoms, ExchangeSide side, int end)
{
    const Mailbox *mailbox = &exchange->mailbox[end];
    PackArgs *args = &exchange->args[end];
    args->outbox = mailbox->outbox;
    args->inbox = (Vec3 *)mailbox->inbox;
    args->atoms = *atoms;
    args->count = mailbox->floats / ATOM_FLOATS;
    args->indexed = side.ids != NULL;
    if (args->count == 0)
        return;
    PackLink *links = NEW(PackLink, side.link_count);
    for (int n = 0, used = 0, items = 0; n < side.link_count; n++)
        if (side.links[n].count > 0) {
            const long detour = mailbox_detour(mailbox, used);
            links[used++] = (PackLink){detour, side.links[n].offset, items += side.links[n].count};
        }
    DEVICE_RESERVE(exchange->device, args->links, mailbox->link_count);
    stream_write(stream, args->links, 0, links, mailbox->link_count * sizeof *links);
    free(links);
    if (args->indexed) {
        DEVICE_RESERVE(exchange->device, args->slots, args->count);
        stream_write(stream, args->slots, 0, side.ids, args->count * sizeof *side.ids);
        stream_launch(stream, exchange->find_slots, args->count, args);
    }
}

static void define_mailboxes(Exchange *exchange, Stream *stream, ExchangeSide owned, ExchangeSide copies, int width)
{
    exchange->defined = true;
    mailbox_define(&exchange->mailbox[OWNED], stream, owned, width, exchange->routes);
    mailbox_define(&exchange->mailbox[COPIES], stream, copies, width, exchange->routes);
    mailbox_connect(&exchange->mailbox[OWNED]);
    mailbox_connect(&exchange->mailbox[COPIES]);
    mailbox_settle(&exchange->mailbox[OWNED]);
    mailbox_settle(&exchange->mailbox[COPIES]);
    exchange->source = NEITHER;
    exchange->number = 0;
}

void exchange_define(Exchange *exchange, Stream *stream, const Atoms *atoms, ExchangeSide owned, ExchangeSide copies)
{
    if (!exchange)
        return;
    define_mailboxes(exchange, stream, owned, copies, ATOM_FLOATS);
    define_packing(exchange, stream, atoms, owned, OWNED);
    define_packing(exchange, stream, atoms, copies, COPIES);
}

// The packing's count stays 0, so its kernels are never launched.
void exchange_define_blocks(Exchange *exchange, ExchangeSide owned, ExchangeSide copies)
{
    if (exchange)
        define_mailboxes(exchange, exchange->stream, owned, copies, BLOCK_FLOATS);
}

Float4 *exchange_outbox(const Exchange *exchange, bool back)
{
    return exchange ? (Float4 *)exchange->mailbox[back ? COPIES : OWNED].outbox : NULL;
}

Float4 *exchange_inbox(const Exchange *exchange, bool back)
{
    return exchange ? (Float4 *)exchange->mailbox[back ? OWNED : COPIES].inbox : NULL;
}

// MPI moves long messages only during its own calls. Any call serves all exchanges, and this one finds nothing.
static void let_mpi_progress(void *unused)
{
    (void)unused;
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, TAG_UNUSED, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void count_under_way(Device *device, int change)
{
    static int under_way;
    under_way += change;
    device_set_poll(device, under_way > 0 ? let_mpi_progress : NULL, NULL);
}

static void begin(Exchange *exchange, Cargo cargo, Float4 *array)
{
    const int source = cargo == EXCHANGE_FORCES ? COPIES : OWNED;
    if (source == exchange->source)
        mailbox_swap_receipts(&exchange->mailbox[source], &exchange->mailbox[!source], ++exchange->number);
    exchange->source = source;
    exchange->sent = exchange->received = false;
    for (int end = OWNED; end <= COPIES; end++) {
        exchange->args[end].array = array;
        exchange->args[end].shifts = cargo == EXCHANGE_POSITIONS;
        exchange->args[end].moves = cargo == EXCHANGE_FORCES;
        exchange->args[end].charges = cargo == EXCHANGE_CHARGES;
    }
    mailbox_expect(&exchange->mailbox[!source]);
    const PackArgs *args = &exchange->args[source];
    const int64_t lanes = PACK_LANES_OF(device_info(exchange->device)->team);
    stream_launch(exchange->stream, exchange->pack, lanes * args->count, args);
    mailbox_dispatch(&exchange->mailbox[source], ++exchange->number, args->count > 0);
    if (device_info(exchange->device)->synchronous)
        exchange_send(exchange);
}

void exchange_begin(Exchange *exchange, Cargo cargo)
{
    if (exchange)
        begin(exchange, cargo, cargo == EXCHANGE_FORCES ? exchange->args->atoms.force : exchange->args->atoms.xq);
}

void exchange_begin_vectors(Exchange *exchange, Float4 *array)
{
    if (exchange)
        begin(exchange, EXCHANGE_VECTORS, array);
}

void exchange_begin_blocks(Exchange *exchange, bool back)
{
    if (exchange)
        begin(exchange, back ? EXCHANGE_FORCES : EXCHANGE_VECTORS, NULL);
}

void exchange_send(Exchange *exchange)
{
    if (!exchange || exchange->sent)
        return;
    mailbox_send(&exchange->mailbox[exchange->source]);
    exchange->sent = true;
    count_under_way(exchange->device, 1);
}

void exchange_receive(Exchange *exchange)
{
    if (!exchange || exchange->received)
        return;
    const int target = !exchange->source;
    exchange_send(exchange);
    mailbox_collect(&exchange->mailbox[target], exchange->number);
    stream_launch(exchange->stream, exchange->unpack, exchange->args[target].count, &exchange->args[target]);
    exchange->received = true;
}

void exchange_end(Exchange *exchange)
{
    if (!exchange)
        return;
    exchange_receive(exchange);
    mailbox_finish_sending(&exchange->mailbox[exchange->source]);
    count_under_way(exchange->device, -1);
}
