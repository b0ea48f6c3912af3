// The buffers of a mailbox, and their addresses.
#include "comm/mailbox.h"

#include <string.h>

#include "core/memory.h"

enum { ADDRESS_TAG = 2 }; // plus the mailbox's own

// An inbox that was outgrown stays until the mailbox goes, because other ranks may still have it open. Each is half as
// large again as the last, so together they take at most twice the room of the one in use.
static void reserve_inbox(Mailbox *mailbox, size_t room)
{
    if (room <= mailbox->inbox_room)
        return;
    mailbox->inbox_room = room + room / 2;
    mailbox->inbox = NULL;
    RESIZE(mailbox->inboxes, mailbox->inbox_count + 1);
    mailbox->inboxes[mailbox->inbox_count++] = DEVICE_RESERVE(mailbox->device, mailbox->inbox, mailbox->inbox_room);
}

static void reserve_staging(Mailbox *mailbox)
{
    const bool shares = mailbox->floats_by[TRANSPORT_SHARED] > 0;
    const size_t bytes = mailbox->floats * sizeof(float);
    if (shares && bytes > mailbox->segment.bytes) {
        segment_close(mailbox->device, &mailbox->segment);
        segment_create(mailbox->device, bytes, &mailbox->segment);
    }
    if (shares && mailbox->segment.address)
        mailbox->staged = mailbox->segment.address;
    else if (shares || mailbox->floats_by[TRANSPORT_STAGED] > 0)
        mailbox->staged = PINNED_RESERVE(mailbox->device, mailbox->pinned, mailbox->floats);
    else
        mailbox->staged = NULL;
}

static bool has_address(const Link *link)
{
    return link->transport == TRANSPORT_PEER || link->transport == TRANSPORT_SHARED;
}

static void swap_address(Mailbox *mailbox, int n)
{
    Link *link = &mailbox->links[n];
    MPI_Isend(&link->own, sizeof(Address), MPI_BYTE, link->rank, ADDRESS_TAG + mailbox->tag, mailbox->comm->mpi,
              &mailbox->sends[mailbox->send_count++]);
    MPI_Irecv(&link->other, sizeof(Address), MPI_BYTE, link->rank, ADDRESS_TAG + !mailbox->tag, mailbox->comm->mpi,
              &mailbox->receives[n]);
}

static void await_addresses(Mailbox *mailbox)
{
    MPI_Waitall(mailbox->link_count, mailbox->receives, MPI_STATUSES_IGNORE);
    mailbox_finish_sending(mailbox);
}

static void swap_addresses(Mailbox *mailbox, Stream *stream)
{
    PeerHandle handle = {0};
    if (mailbox->floats_by[TRANSPORT_PEER] > 0) {
        stream_fill(stream, mailbox->inbox, 0, (mailbox->floats + mailbox->link_count) * sizeof(float));
        stream_wait(stream);
        if (!peer_export(mailbox->device, mailbox->inbox, &handle))
            error_abort("cannot share a buffer with the other ranks; try -transport staged");
    }
    for (int n = 0; n < mailbox->link_count; n++) {
        Link *link = &mailbox->links[n];
        if (!has_address(link))
            continue;
        link->own = (Address){handle, segment_id(&mailbox->segment), link->first * sizeof(float),
                              (mailbox->floats + n) * sizeof(float)};
        swap_address(mailbox, n);
    }
}

void mailbox_define(Mailbox *mailbox, Stream *stream, ExchangeSide side, int width, const Transport *routes)
{
    RESIZE(mailbox->links, side.link_count);
    mailbox->link_count = mailbox->floats = 0;
    memset(mailbox->floats_by, 0, sizeof mailbox->floats_by);
    for (const ExchangeLink *link = side.links; link < side.links + side.link_count; link++) {
        if (link->count == 0)
            continue;
        const int count = width * link->count;
        mailbox->links[mailbox->link_count++] =
            (Link){.rank = link->rank, .first = mailbox->floats, .count = count, .transport = routes[link->rank]};
        mailbox->floats += count;
        mailbox->floats_by[routes[link->rank]] += count;
    }
    RESIZE(mailbox->sends, mailbox->link_count + mailbox->floats / SHORTEST_PIECE);
    RESIZE(mailbox->receives, mailbox->link_count);
    for (int r = 0; r < mailbox->link_count; r++)
        mailbox->receives[r] = MPI_REQUEST_NULL;
    reserve_inbox(mailbox, mailbox->floats + mailbox->link_count);
    reserve_staging(mailbox);
    // A CPU packs its messages where the other ranks fetch them.
    const bool in_place = device_info(mailbox->device)->synchronous && mailbox->floats_by[TRANSPORT_SHARED] > 0;
    mailbox->outbox = in_place ? mailbox->staged : DEVICE_RESERVE(mailbox->device, mailbox->packed, mailbox->floats);
    swap_addresses(mailbox, stream);
}

// Opening takes milliseconds, so memory stays open until its owner has replaced it.
static bool open_inbox(Device *device, const Link *link, Remote *remote)
{
    if (remote->inbox && memcmp(&remote->handle, &link->other.handle, sizeof remote->handle) == 0)
        return true;
    peer_close(device, remote->inbox);
    remote->handle = link->other.handle;
    remote->inbox = peer_open(device, &remote->handle);
    return remote->inbox != NULL;
}

// An end that cannot open the other's segment withdraws its own, in a second swap.
void mailbox_connect(Mailbox *mailbox)
{
    await_addresses(mailbox);
    for (int n = 0; n < mailbox->link_count; n++) {
        Link *link = &mailbox->links[n];
        Remote *remote = &mailbox->remotes[link->rank];
        if (link->transport == TRANSPORT_PEER && !open_inbox(mailbox->device, link, remote))
            error_abort("cannot open a buffer of rank %d; try -transport staged", link->rank);
        if (link->transport != TRANSPORT_SHARED)
            continue;
        if (!segment_follow(mailbox->device, link->other.segment, &remote->staged))
            link->own.segment = NO_SEGMENT;
        swap_address(mailbox, n);
    }
}

void mailbox_settle(Mailbox *mailbox)
{
    await_addresses(mailbox);
    for (Link *link = mailbox->links; link < mailbox->links + mailbox->link_count; link++)
        if (link->transport == TRANSPORT_SHARED &&
            (link->own.segment == NO_SEGMENT || link->other.segment == NO_SEGMENT))
            link->transport = TRANSPORT_STAGED;
}

void mailbox_disconnect(Mailbox *mailbox)
{
    for (int rank = 0; rank < comm_size(mailbox->comm); rank++) {
        peer_close(mailbox->device, mailbox->remotes[rank].inbox);
        segment_close(mailbox->device, &mailbox->remotes[rank].staged);
    }
}

void mailbox_destroy(Mailbox *mailbox)
{
    segment_close(mailbox->device, &mailbox->segment);
    device_release_pinned(mailbox->device, mailbox->pinned);
    device_release(mailbox->device, mailbox->packed);
    for (int n = 0; n < mailbox->inbox_count; n++)
        device_release(mailbox->device, mailbox->inboxes[n]);
    free(mailbox->inboxes);
    free(mailbox->remotes);
    free(mailbox->links);
    free(mailbox->receives);
    free(mailbox->sends);
}
