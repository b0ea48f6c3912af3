// How the messages of a mailbox travel, on each transport.
#include "comm/mailbox.h"

// The floats that MPI carries, or gives notice of.
static int by_mpi(const Mailbox *mailbox)
{
    return mailbox->floats - mailbox->floats_by[TRANSPORT_PEER];
}

static bool is_staged(const Link *link)
{
    return link->transport == TRANSPORT_STAGED || link->transport == TRANSPORT_SHARED;
}

// Where MPI finds the link's part of the inbox or the outbox.
static float *mpi_address(const Mailbox *mailbox, const Link *link, float *box)
{
    return (is_staged(link) ? mailbox->staged : box) + link->first;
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

// How much of a piece MPI carries. A shared link's message is empty, and says that the floats are ready to be fetched.
static int carried(const Link *link, int start)
{
    return link->transport == TRANSPORT_SHARED ? 0 : piece_length(link, start);
}

static void expect_next_piece(Mailbox *mailbox, int n)
{
    const Link *link = &mailbox->links[n];
    if (link->transport != TRANSPORT_PEER && link->arrived < link->count)
        TRACED(MPI_Irecv, mpi_address(mailbox, link, mailbox->inbox) + link->arrived, carried(link, link->arrived),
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

static bool is_uploaded_on_arrival(const Link *link)
{
    return is_in_pieces(link) || link->transport == TRANSPORT_SHARED;
}

// Copies the staged messages from the device, or to it those that are not there yet; adjacent ones together.
static void copy_staged(const Mailbox *mailbox, bool upload)
{
    const Link *end = mailbox->links + mailbox->link_count;
    for (const Link *link = mailbox->links; link < end; link++) {
        const int first = link->first;
        int count = 0;
        for (; link < end && is_staged(link) && !(upload && is_uploaded_on_arrival(link)); link++)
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

long mailbox_detour(const Mailbox *mailbox, int n)
{
    const Link *link = &mailbox->links[n];
    if (link->transport != TRANSPORT_PEER)
        return 0;
    const uintptr_t there = (uintptr_t)mailbox->remotes[link->rank].inbox + link->other.offset;
    return (long)(there - ((uintptr_t)mailbox->outbox + link->own.offset)) / (long)sizeof(float);
}

void mailbox_dispatch(const Mailbox *mailbox, uint32_t number, bool detoured)
{
    if (mailbox->outbox != mailbox->staged)
        copy_staged(mailbox, false);
    for (const Link *link = mailbox->links; link < mailbox->links + mailbox->link_count; link++) {
        if (link->transport != TRANSPORT_PEER)
            continue;
        void *remote = mailbox->remotes[link->rank].inbox;
        if (!detoured)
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
            TRACED(MPI_Isend, mpi_address(mailbox, link, mailbox->outbox) + start, carried(link, start), MPI_FLOAT,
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
        if (link->transport == TRANSPORT_SHARED)
            stream_upload(mailbox->stream, mailbox->inbox, link->own.offset,
                          (char *)mailbox->remotes[link->rank].staged.address + link->other.offset,
                          length * sizeof(float));
        else if (is_in_pieces(link))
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

// The last messages must have left the buffers that MPI will write, or that their sender will.
void mailbox_swap_receipts(const Mailbox *sender, Mailbox *receiver, uint32_t number)
{
    if (by_mpi(receiver) > 0)
        stream_wait(receiver->stream);
    for (const Link *link = receiver->links; link < receiver->links + receiver->link_count; link++)
        if (link->transport == TRANSPORT_PEER)
            stream_raise_flag(receiver->stream, receiver->remotes[link->rank].inbox, link->other.flag, number);
        else if (link->transport == TRANSPORT_SHARED)
            TRACED(MPI_Isend, NULL, 0, MPI_FLOAT, link->rank, receiver->tag, receiver->comm->mpi,
                   &receiver->sends[receiver->send_count++]);
    await_flags(sender, number);
    for (const Link *link = sender->links; link < sender->links + sender->link_count; link++)
        if (link->transport == TRANSPORT_SHARED)
            TRACED(MPI_Recv, NULL, 0, MPI_FLOAT, link->rank, receiver->tag, sender->comm->mpi, MPI_STATUS_IGNORE);
    mailbox_finish_sending(receiver);
}
