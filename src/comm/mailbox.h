// One end of an exchange: the buffers of its messages, and how each reaches the other end. For this folder only.
//
// An end sends in one direction and receives in the other. While the directions alternate, a message proves that the
// last one the other way was unpacked, so a buffer is never overwritten too soon and no receipt is needed.
#pragma once

#include "backends/peer.h"
#include "backends/segment.h"
#include "comm/exchange.h"
#include "comm/internal.h"

// A long staged message travels in pieces, and each goes on to the device while the next arrives. They shrink from 1 MB
// to 64 kB, because nothing hides the last one's copy. Only one is expected at a time, or MPI might advance them all
// together and finish none before the end.
enum { LONGEST_PIECE = 1 << 18, SHORTEST_PIECE = 1 << 14 }; // floats

// On the peer transport, where a link's messages go. On the shared one, where they are fetched from.
typedef struct {
    PeerHandle handle;
    int segment;
    size_t offset, flag;
} Address;

typedef struct {
    int rank;
    int first, count; // floats
    Transport transport;
    Address own, other;
    int arrived; // floats of the message that is being received
} Link;

// What this end has open of another's memory.
typedef struct {
    PeerHandle handle;
    void *inbox;
    Segment staged;
} Remote;

typedef struct {
    Device *device;
    Stream *stream;
    const Comm *comm;
    int tag; // of the messages that this end sends; it receives those of !tag

    int link_count, floats;
    Link *links;
    int floats_by[TRANSPORT_COUNT]; // as the routes have it
    float *outbox;                  // `packed` or `staged`
    float *staged;                  // `pinned` or the segment
    float *packed, *pinned;
    Segment segment;
    float *inbox; // after its messages, it has a flag for each link
    size_t inbox_room;
    int inbox_count;
    float **inboxes; // that one, and those that were outgrown
    Remote *remotes; // by rank

    MPI_Request *receives, *sends; // a receive for each link, and a send for each piece
    int send_count;
} Mailbox;

// ---- mailbox.c ----

// Takes the links that are not empty, with `width` floats for each item, and starts to swap addresses with their other
// ends. Both ends of the exchange take each of these three steps before either takes the next. A shared link for
// which a segment is refused is staged through MPI until the next definition.
void mailbox_define(Mailbox *mailbox, Stream *stream, ExchangeSide side, int width, const Transport *routes);
void mailbox_connect(Mailbox *mailbox);
void mailbox_settle(Mailbox *mailbox);

// Every rank must have disconnected before any destroys.
void mailbox_disconnect(Mailbox *mailbox);
void mailbox_destroy(Mailbox *mailbox);

// ---- messages.c ----

// The floats from link n's part of the outbox to its part of a peer's inbox, or 0 on the other transports. A packing
// that takes this detour saves a copy.
long mailbox_detour(const Mailbox *mailbox, int n);

// The steps of one exchange, whose `number` counts from 1 after each mailbox_define.
void mailbox_expect(Mailbox *mailbox);
void mailbox_dispatch(const Mailbox *mailbox, uint32_t number, bool detoured); // after the packing
void mailbox_send(Mailbox *mailbox);
void mailbox_collect(Mailbox *mailbox, uint32_t number); // before the unpacking
void mailbox_finish_sending(Mailbox *mailbox);

// In place of an exchange from `receiver` to `sender`, when two in a row go the other way.
void mailbox_swap_receipts(const Mailbox *sender, Mailbox *receiver, uint32_t number);
