#include "comm/mailbox.h"

#include <string.h>

#include "core/memory.h"

enum { ADDRESS_TAG = 2 }; // plus the mailbox's own

// A long staged message travels in pieces, and each goes on to the device while the next arrives. They shrink from 1 MB
// to 64 kB, because nothing hides the last one's copy. Only one is expected at a time, or MPI might advance them all
// together and finish none before the end.
enum { LONGEST_PIECE = 1 << 18, SHORTEST_PIECE = 1 << 14 }; // floats

// An inbox that was outgrown stays until the device closes, because other ranks may still have it open.
static void reserve_inbox(Mailbox *mailbox, size_t room)
{
    if (room <= mailbox->inbox_room)
        return;
    mailbox->inbox_room = room + room / 2;
    mailbox->inbox = NULL;
    DEVICE_RESERVE(mailbox->device, mailbox->inbox, mailbox->inbox_room);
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
    DEVICE_RESERVE(mailbox->device, mailbox->outbox, mailbox->floats);
    reserve_inbox(mailbox, mailbox->floats + mailbox->link_count);
    if (mailbox->floats_by[TRANSPORT_STAGED] > 0)
        PINNED_RESERVE(mailbox->device, mailbox->staged, mailbox->floats);
    if (mailbox->floats_by[TRANSPORT_PEER] == 0)
        return;

    PeerHandle handle = {0};
    stream_fill(stream, mailbox->inbox, 0, (mailbox->floats + mailbox->link_count) * sizeof(float));
    stream_wait(stream);
    if (!peer_export(mailbox->device, mailbox->inbox, &handle))
        error_abort("cannot share a buffer with the other ranks; try -transport staged");
    for (int n = 0; n < mailbox->link_count; n++) {
        Link *link = &mailbox->links[n];
        if (link->transport != TRANSPORT_PEER)
            continue;
        link->own = (Address){handle, link->first * sizeof(float), (mailbox->floats + n) * sizeof(float)};
        MPI_Isend(&link->own, sizeof(Address), MPI_BYTE, link->rank, ADDRESS_TAG + mailbox->tag, mailbox->comm->mpi,
                  &mailbox->sends[mailbox->send_count++]);
        MPI_Irecv(&link->other, sizeof(Address), MPI_BYTE, link->rank, ADDRESS_TAG + !mailbox->tag, mailbox->comm->mpi,
                  &mailbox->receives[n]);
    }
}

// Opening takes milliseconds, so an inbox stays open until its owner has a new one.
void mailbox_connect(Mailbox *mailbox)
{
    MPI_Waitall(mailbox->link_count, mailbox->receives, MPI_STATUSES_IGNORE);
    mailbox_finish_sending(mailbox);
    for (const Link *link = mailbox->links; link < mailbox->links + mailbox->link_count; link++) {
        OpenInbox *open = &mailbox->open[link->rank];
        if (link->transport != TRANSPORT_PEER ||
            (open->remote && memcmp(&open->handle, &link->other.handle, sizeof open->handle) == 0))
            continue;
        peer_close(mailbox->device, open->remote);
        *open = (OpenInbox){link->other.handle, peer_open(mailbox->device, &link->other.handle)};
        if (!open->remote)
            error_abort("cannot open a buffer of rank %d; try -transport staged", link->rank);
    }
}

void mailbox_destroy(Mailbox *mailbox)
{
    for (int rank = 0; rank < comm_size(mailbox->comm); rank++)
        peer_close(mailbox->device, mailbox->open[rank].remote);
    free(mailbox->open);
    free(mailbox->links);
    free(mailbox->receives);
    free(mailbox->sends);
}

// The floats that MPI carries.
static int by_mpi(const Mailbox *mailbox)
{
    return mailbox->floats - mailbox->floats_by[TRANSPORT_PEER];
}

// Where MPI finds the link's part of the inbox or the outbox.
static float *mpi_address(const Mailbox *mailbox, const Link *link, float *box)
{
    return (link->transport == TRANSPORT_STAGED ? mailbox->staged : box) + link->first;
}

static bool is_in_pieces(const Link *link)
{
    return link->transport == TRANSPORT_STAGED && link->count > LONGEST_PIECE;
}

static int piece_length(const Link *link, int start)
{
    const int left = link->count - start;
    return is_in_pieces(link) && left >= 2 * SHORTEST_PIECE ? int_min(left / 2, LONGEST_PIECE) : left;
}

static void expect_next_piece(Mailbox *mailbox, int n)
{
    const Link *link = &mailbox->links[n];
    if (link->transport != TRANSPORT_PEER && link->arrived < link->count)
        TRACED(MPI_Irecv, mpi_address(mailbox, link, mailbox->inbox) + link->arrived, piece_length(link, link->arrived),
               MPI_FLOAT, link->rank, !mailbox->tag, mailbox->comm->mpi, &mailbox->receives[n]);
}

void mailbox_expect(Mailbox *mailbox)
{
    for (int n = 0; n < mailbox->link_count; n++) {
        mailbox->links[n].arrived = 0;
        expect_next_piece(mailbox, n);
    }
}

static void copy_floats(const Mailbox *mailbox, bool upload, int first, int count)
{
    const size_t offset = first * sizeof(float), bytes = count * sizeof(float);
    if (upload)
        stream_upload(mailbox->stream, mailbox->inbox, offset, mailbox->staged + first, bytes);
    else
        stream_download(mailbox->stream, mailbox->staged + first, mailbox->outbox, offset, bytes);
}

// Copies the staged messages from the device, or those that came whole to it; adjacent ones together.
static void copy_staged(const Mailbox *mailbox, bool upload)
{
    const Link *end = mailbox->links + mailbox->link_count;
    for (const Link *link = mailbox->links; link < end; link++) {
        const int first = link->first;
        int count = 0;
        for (; link < end && link->transport == TRANSPORT_STAGED && !(upload && is_in_pieces(link)); link++)
            count += link->count;
        if (count > 0)
            copy_floats(mailbox, upload, first, count);
        if (link == end)
            break;
    }
}

static void await_flags(const Mailbox *mailbox, uint32_t number)
{
    for (const Link *link = mailbox->links; link < mailbox->links + mailbox->link_count; link++)
        if (link->transport == TRANSPORT_PEER)
            stream_await_flag(mailbox->stream, mailbox->inbox, link->own.flag, number);
}

void mailbox_dispatch(const Mailbox *mailbox, uint32_t number)
{
    copy_staged(mailbox, false);
    for (const Link *link = mailbox->links; link < mailbox->links + mailbox->link_count; link++) {
        if (link->transport != TRANSPORT_PEER)
            continue;
        void *remote = mailbox->open[link->rank].remote;
        stream_put(mailbox->stream, remote, link->other.offset, mailbox->outbox, link->own.offset,
                   link->count * sizeof(float));
        stream_raise_flag(mailbox->stream, remote, link->other.flag, number);
    }
}

void mailbox_send(Mailbox *mailbox)
{
    if (by_mpi(mailbox) > 0)
        stream_wait(mailbox->stream);
    for (const Link *link = mailbox->links; link < mailbox->links + mailbox->link_count; link++)
        for (int start = 0; link->transport != TRANSPORT_PEER && start < link->count;
             start += piece_length(link, start))
            TRACED(MPI_Isend, mpi_address(mailbox, link, mailbox->outbox) + start, piece_length(link, start), MPI_FLOAT,
                   link->rank, mailbox->tag, mailbox->comm->mpi, &mailbox->sends[mailbox->send_count++]);
}

void mailbox_collect(Mailbox *mailbox, uint32_t number)
{
    for (int left = by_mpi(mailbox), n = 0; left > 0;) {
        TRACED(MPI_Waitany, mailbox->link_count, mailbox->receives, &n, MPI_STATUS_IGNORE);
        Link *link = &mailbox->links[n];
        const int start = link->arrived, length = piece_length(link, start);
        link->arrived += length;
        left -= length;
        expect_next_piece(mailbox, n);
        if (is_in_pieces(link))
            copy_floats(mailbox, true, link->first + start, length);
    }
    copy_staged(mailbox, true);
    await_flags(mailbox, number);
}

void mailbox_finish_sending(Mailbox *mailbox)
{
    if (mailbox->send_count > 0)
        TRACED(MPI_Waitall, mailbox->send_count, mailbox->sends, MPI_STATUSES_IGNORE);
    mailbox->send_count = 0;
}

void mailbox_swap_receipts(const Mailbox *sender, const Mailbox *receiver, uint32_t number)
{
    if (by_mpi(receiver) > 0) // the last messages must have left the buffers that MPI will write
        stream_wait(receiver->stream);
    for (const Link *link = receiver->links; link < receiver->links + receiver->link_count; link++)
        if (link->transport == TRANSPORT_PEER)
            stream_raise_flag(receiver->stream, receiver->open[link->rank].remote, link->other.flag, number);
    await_flags(sender, number);
}
