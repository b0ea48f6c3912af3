#include "comm/totals.h"

#include "comm/exchange.h"
#include "comm/kernels/totals.h"
#include "core/memory.h"

enum { BRANCHES = 8, MOST_LEVELS = 11 };

// At level n, the ranks that are multiples of BRANCHES^n form families, whose first is the parent of the others.
typedef struct {
    Exchange *exchange; // whose owners are the children
    int parents, children;
} Level;

struct Totals {
    Device *device;
    Stream *stream;
    const Comm *comm;
    const Transport *routes;
    Kernel *pass;
    TotalsArgs args;
    double *pinned;
    bool connected;
    int level_count; // 0 if MPI adds
    Level levels[MOST_LEVELS];
};

double *totals_on_rank(Stream *stream, const double *stripes, double *pinned, int stride)
{
    stream_download(stream, pinned, stripes, 0, sizeof *pinned * SUM_STRIPES * stride);
    stream_wait(stream);
    for (int stripe = 1; stripe < SUM_STRIPES; stripe++)
        for (int n = 0; n < stride; n++)
            pinned[n] += pinned[stripe * stride + n];
    return pinned;
}

Totals *totals_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes, int stride, int count)
{
    if (comm_size(comm) == 1)
        return NULL;
    Totals *totals = NEW(Totals, 1);
    *totals = (Totals){device,
                       stream,
                       comm,
                       routes,
                       device_kernel(device, &pass_totals_code, NULL, "Coupling"),
                       .args = {.count = count, .stride = stride, .width = count + count % 2}};
    DEVICE_RESERVE(device, totals->args.totals, count);
    PINNED_RESERVE(device, totals->pinned, SUM_STRIPES * stride);
    return totals;
}

void totals_destroy(Totals *totals)
{
    for (int n = 0; totals && n < totals->level_count; n++)
        exchange_destroy(totals->levels[n].exchange);
    free(totals);
}

static Level connect_level(const Totals *totals, int64_t gap)
{
    const int me = comm_rank(totals->comm), blocks = totals->args.width / 2, place = (int)(me % (BRANCHES * gap));
    Level level = {exchange_create(totals->device, totals->stream, totals->comm, totals->routes),
                   .parents = place > 0 && place % gap == 0};
    ExchangeLink parent = {.rank = me - place, .count = blocks}, children[BRANCHES];
    for (int n = 1; place == 0 && n < BRANCHES && me + n * gap < comm_size(totals->comm); n++)
        children[level.children++] = (ExchangeLink){.rank = (int)(me + n * gap), .count = blocks};
    exchange_define_blocks(level.exchange, (ExchangeSide){level.parents, &parent, NULL},
                           (ExchangeSide){level.children, children, NULL});
    return level;
}

static void connect_ranks(Totals *totals)
{
    double host_waits = !transport_is_in_stream_order(totals->comm, totals->routes);
    comm_max(totals->comm, &host_waits, 1);
    for (int64_t gap = 1; host_waits == 0 && gap < comm_size(totals->comm); gap *= BRANCHES)
        totals->levels[totals->level_count++] = connect_level(totals, gap);
    totals->connected = true;
}

// Each launch takes in what one exchange has brought, and fills the outbox of the next.
static void add_on_devices(const Totals *totals, double *stripes)
{
    TotalsArgs args = totals->args;
    args.stripes = stripes;
    args.from_stripes = true;
    for (int turn = 0; turn <= 2 * totals->level_count; turn++) {
        const bool back = turn >= totals->level_count, last = turn == 2 * totals->level_count;
        const Level *level = &totals->levels[last ? 0 : back ? 2 * totals->level_count - 1 - turn : turn];
        args.outbox = (double *)exchange_outbox(level->exchange, back);
        args.leaving = last ? 0 : back ? level->children : level->parents;
        if (args.arrived + args.leaving > 0)
            stream_launch(totals->stream, totals->pass, args.count, &args);
        args.from_stripes &= args.arrived + args.leaving == 0;
        if (last)
            return;
        exchange_begin_blocks(level->exchange, back);
        exchange_end(level->exchange);
        args.inbox = (double *)exchange_inbox(level->exchange, back);
        args.arrived = back ? level->parents : level->children;
        args.keeps = !args.from_stripes && !(back && level->parents);
    }
}

double *totals_over_ranks(Totals *totals, double *stripes)
{
    const TotalsArgs *args = &totals->args;
    if (!totals->connected)
        connect_ranks(totals);
    if (totals->level_count > 0) {
        add_on_devices(totals, stripes);
    } else {
        comm_sum(totals->comm, totals_on_rank(totals->stream, stripes, totals->pinned, args->stride), args->count);
        stream_upload(totals->stream, args->totals, 0, totals->pinned, args->count * sizeof(double));
    }
    return args->totals;
}
