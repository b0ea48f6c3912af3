// The seam: what a transport implements. comm/exchange.c packs and unpacks the messages, and a transport moves them
// from one rank's outbox to another's inbox.
//
// An exchange has two ends on each rank, and an end sends in one direction and receives in the other. While the
// directions alternate, a message proves that the last one the other way was unpacked, so a buffer is never overwritten
// too soon and no receipt is needed.
#pragma once

#include "backends/peer.h"
#include "comm/internal.h"
#include "comm/transport.h"

typedef struct TransportType TransportType;

// Where a link's messages lie, in memory that the other rank opens. Offsets are in bytes.
typedef struct {
    PeerHandle handle;
    int segment;
    size_t offset, flag;
} LinkAddress;

// A link that is not empty.
typedef struct {
    int rank;
    int first, count; // floats of the outbox, and of the inbox
    const TransportType *route;
    void *destination; // if `open` sets it, a packing of atoms writes there and not in the outbox
    LinkAddress own, other;
    int arrived; // floats of the message that is being received
} Connection;

// The exchange buffers of one end, which hold the messages of all its links.
typedef struct {
    int tag; // of the messages that it sends; it receives those of !tag
    int link_count, floats;
    float *outbox, *inbox; // buffers of the device. The exchange makes those that no `reserve` has set
    uint32_t number;       // of the latest transfer, counted from 1 since the links were laid out
    bool delivered;        // there is nothing in the outbox for links that have a destination
} ExchangeBuffers;

// The links of one end that one transport carries.
typedef struct LinkGroup {
    const TransportType *type;
    Device *device;
    Stream *stream;
    const Comm *comm;
    ExchangeBuffers *buffers;
    struct LinkGroup *opposite; // of the same transport, at this rank's other end
    void *state;                // the transport's own; zeros at first
    int count;
    Connection *links;
    int request_count, request_room;
    MPI_Request *requests; // the exchange waits for them as a transfer ends
} LinkGroup;

#define FOR_LINKS(link, group) \
    for (Connection * (link) = (group)->links; (link) < (group)->links + (group)->count; (link)++)

// The choice as it stands when a transport is tested.
typedef struct {
    Device *device;
    Stream *stream;
    const Comm *comm;
    Transport tested;
    bool wanted;       // -transport names it
    Transport *routes; // TRANSPORT_AUTO for the pairs that are still open
    TransportSummary *summary;
    char reason[121];  // what the last test found
    const char *needs; // what a better transport lacked, if the log should tell
} TransportChoice;

typedef void GroupCall(LinkGroup *group);

// Any call may be NULL. Those on a group are made only if it has links, or for the last two if it ever had.
struct TransportType {
    TransportTraits traits;
    bool inside_node;              // it cannot leave one, and its links have addresses
    bool shared_form;              // it is the FALLBACK in shared memory, which carries and counts its links
    const TransportType *by_hosts; // a form of it that is not in stream order, with a row of its own but no test
    size_t state_bytes, state_bytes_per_rank;

    // Routes the open pairs between which it works. Collective. Fails, on all ranks, only if it is wanted.
    bool (*test)(TransportChoice *choice, Error *error);

    // For a collective transport, on every rank: before an exchange's first links, and after its last.
    void (*join)(Device *device, const Comm *comm);
    void (*leave)(Device *device, const Comm *comm);

    // For new links. The first readies the buffers, with the stream that it is given, and sets each link's own address.
    // The second has the other end's. In the shared form, that end then learns what it has changed.
    void (*reserve)(LinkGroup *group, Stream *stream);
    GroupCall *open;

    // A transfer, in order.
    GroupCall *expect; // on the receiving end, before the packing is queued
    GroupCall *begin;  // on the sending end, after that; it does not block
    GroupCall *send;   // on the sending end, after the packing has run, unless the transport is in stream order
    bool (*arrived)(LinkGroup *group); // on the receiving end: whether `end` would return at once. It does not block
    GroupCall *end;                    // on the receiving end, before the unpacking is queued
    // In place of the transfer back, between two that go the same way.
    GroupCall *send_receipt, *await_receipt;

    GroupCall *close, *release; // others' memory; and, once all ranks have closed that, its own
};

// table.c. NULL ends it. The FALLBACK works everywhere, and takes the pairs that no test routes. NOTICES lets
// MPI take the notices of a shared window straight from a CPU's buffer.
enum { FALLBACK = TRANSPORT_AUTO + 1, NOTICES = 3 };
extern const TransportType *const transport_table[MOST_TRANSPORTS + 1];
extern const TransportType staged_transport, peer_transport, gpu_aware_transport, nccl_transport, shared_transport,
    peer_by_hosts_transport;

// choice.c. Each rank of a node has a `buffer` with an int for each, of which its own is set. `copy` takes that to the
// same place in every other's. Routes the pairs for which both arrive, and returns a rank that it leaves open, or -1.
int choice_test_node(TransportChoice *choice, void (*copy)(const TransportChoice *, const Comm *node, int *buffer));

// links.c: MPI's messages. Each send has a new request of the group, and a receive may have one.
MPI_Request *links_request(LinkGroup *group);
void links_send(LinkGroup *group, const Connection *link, const float *data, int floats);
void links_receive(const LinkGroup *group, const Connection *link, float *data, int floats, MPI_Request *request);
void links_wait(LinkGroup *group);
bool links_test(LinkGroup *group); // whether that would return at once
