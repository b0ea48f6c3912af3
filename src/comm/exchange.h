// The traffic of every step. Some ranks *own* atoms of which other ranks hold *copies*. Forward, positions go from the
// owners to the copies; in reverse, the forces on the copies are taken away and added to the owners'. The halo and
// the PME rank are both served this way. Data is staged through pinned memory.
//
// The two directions must alternate, forward first. All device work runs on the exchange's stream.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"
#include "core/kernels/atoms.h"

typedef struct Exchange Exchange;

typedef enum { EXCHANGE_POSITIONS, EXCHANGE_FORCES } Direction;

typedef struct {
    int rank, count;
    Vec3 offset; // on an owner's link: what the copies' positions have more, in cell vectors
} ExchangeLink;

// The atoms that a rank owns for others, or of which it has copies. Both ends of a link list them in the same order.
typedef struct {
    int link_count;
    const ExchangeLink *links; // at most one for each rank
    const int *ids;            // link after link; NULL stands for slots 0, 1, 2...
} ExchangeSide;

// No two exchanges may share a group.
Exchange *exchange_create(Device *device, Stream *stream, const Comm *comm);
void exchange_destroy(Exchange *exchange);

// After each search. Uses `stream`, on which the atoms were sorted, and keeps a pointer to them.
void exchange_define(Exchange *exchange, Stream *stream, const Atoms *atoms, ExchangeSide owned, ExchangeSide copies);

// Queues the packing, and never blocks. This and exchange_send do nothing for NULL.
void exchange_begin(Exchange *exchange, Direction direction);
// Waits for the packing, and starts to send. Optional: it lets the data leave before the caller blocks on another
// exchange.
void exchange_send(Exchange *exchange);
// Waits for the messages, and queues the unpacking.
void exchange_end(Exchange *exchange);
