// One end of an exchange: the buffers of its messages, and how each reaches the other end. For this folder only.
//
// An end sends in one direction and receives in the other. While the directions alternate, a message proves that the
// last one the other way was unpacked, so a buffer is never overwritten too soon and no receipt is needed.
#pragma once

#include "backends/peer.h"
#include "comm/exchange.h"
#include "comm/internal.h"

// Where a link's messages go on the peer transport.
typedef struct {
    PeerHandle handle;
    size_t offset, flag;
} Address;

typedef struct {
    int rank;
    int first, count; // floats
    Transport transport;
    Address own, other;
    int arrived; // floats of the message that is being received
} Link;

typedef struct {
    PeerHandle handle;
    void *remote;
} OpenInbox;

typedef struct {
    Device *device;
    Stream *stream;
    const Comm *comm;
    int tag; // of the messages that this end sends; it receives those of !tag

    int link_count, floats;
    Link *links;
    int floats_by[TRANSPORT_COUNT];
    float *outbox, *inbox; // after its messages, the inbox has a flag for each link
    float *staged;         // pinned
    size_t inbox_room;
    OpenInbox *open; // by rank

    MPI_Request *receives, *sends; // a receive for each link, and a send for each piece
    int send_count;
} Mailbox;

// Takes the links that are not empty, with `width` floats for each item, and starts to swap addresses with their other
// ends. Once both ends of the exchange have done so, mailbox_connect finishes the job.
void mailbox_define(Mailbox *mailbox, Stream *stream, ExchangeSide side, int width, const Transport *routes);
void mailbox_connect(Mailbox *mailbox);
void mailbox_destroy(Mailbox *mailbox);

// The steps of one exchange, whose `number` counts from 1 after each mailbox_define.
void mailbox_expect(Mailbox *mailbox);
void mailbox_dispatch(const Mailbox *mailbox, uint32_t number); // after the packing
void mailbox_send(Mailbox *mailbox);
void mailbox_collect(Mailbox *mailbox, uint32_t number); // before the unpacking
void mailbox_finish_sending(Mailbox *mailbox);

// In place of an exchange from `receiver` to `sender`, when two in a row go the other way.
void mailbox_swap_receipts(const Mailbox *sender, const Mailbox *receiver, uint32_t number);
