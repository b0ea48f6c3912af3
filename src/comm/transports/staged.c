// Through pinned host memory and MPI, which works everywhere. A link of the shared form has that memory in a segment,
// from which the other rank fetches its message, and MPI carries only an empty notice. If a segment is refused, the
// link goes through MPI until it is next laid out.
#include "backends/segment.h"
#include "comm/transports/internal.h"
#include "core/kernels/vector.h"
#include "core/memory.h"

// A long message travels in pieces, and each goes on to the device while the next arrives. They shrink from 1 MB to
// 64 kB, because nothing hides the last one's copy. Only one is expected at a time, or MPI might advance them all
// together and finish none before the end.
enum { LONGEST_PIECE = 1 << 18, SHORTEST_PIECE = 1 << 14 }; // floats

typedef struct {
    float *host; // `pinned` or the segment
    float *pinned;
    MPI_Request *receives; // for each link
    int *finished;         // room for the numbers of those
    int left;              // links whose message has not yet arrived whole
    Segment segment;
    Segment remotes[]; // by rank
} Staging;

static bool is_shared(const Connection *link)
{
    return link->route->shared_form && link->own.segment != NO_SEGMENT && link->other.segment != NO_SEGMENT;
}

static void reserve(LinkGroup *group, Stream *stream)
{
    (void)stream;
    Staging *staging = group->state;
    const size_t bytes = group->buffers->floats * sizeof(float);
    bool shares = false;
    FOR_LINKS (link, group)
        shares |= link->route->shared_form;
    if (shares && bytes > staging->segment.bytes) {
        segment_close(group->device, &staging->segment);
        segment_create(group->device, bytes, &staging->segment);
    }
    shares &= staging->segment.address != NULL;
    staging->host =
        shares ? staging->segment.address : PINNED_RESERVE(group->device, staging->pinned, group->buffers->floats);
    if (shares && device_info(group->device)->host_addressable) // a CPU packs its messages where the others fetch them
        group->buffers->outbox = staging->host;
    RESIZE(staging->receives, group->count);
    RESIZE(staging->finished, group->count);
    FOR_LINKS (link, group)
        link->own = (LinkAddress){.segment = segment_id(&staging->segment), .offset = link->first * sizeof(float)};
}

// An end that cannot open the other's segment withdraws its own.
static void open_segments(LinkGroup *group)
{
    Segment *remotes = ((Staging *)group->state)->remotes;
    FOR_LINKS (link, group)
        if (link->route->shared_form && !segment_follow(group->device, link->other.segment, &remotes[link->rank]))
            link->own.segment = NO_SEGMENT;
}

static void release(LinkGroup *group)
{
    Staging *staging = group->state;
    for (int rank = 0; rank < group->comm->size; rank++)
        segment_close(group->device, &staging->remotes[rank]);
    segment_close(group->device, &staging->segment);
    device_release(group->device, staging->pinned);
    free(staging->receives);
    free(staging->finished);
}

static bool is_in_pieces(const Connection *link)
{
    return !is_shared(link) && link->count > LONGEST_PIECE;
}

static int piece_length(const Connection *link, int start)
{
    const int left = link->count - start;
    return is_in_pieces(link) && left >= 2 * SHORTEST_PIECE ? int_min(left / 2, LONGEST_PIECE) : left;
}

// How much of a piece MPI carries.
static int carried(const Connection *link, int start)
{
    return is_shared(link) ? 0 : piece_length(link, start);
}

static void expect_next_piece(LinkGroup *group, const Connection *link)
{
    const Staging *staging = group->state;
    if (link->arrived < link->count)
        links_receive(group, link, staging->host + link->first + link->arrived, carried(link, link->arrived),
                      &staging->receives[link - group->links]);
}

static void expect(LinkGroup *group)
{
    ((Staging *)group->state)->left = group->count;
    FOR_LINKS (link, group) {
        link->arrived = 0;
        expect_next_piece(group, link);
    }
}

static void copy_floats(const LinkGroup *group, bool upload, int first, int count)
{
    float *host = ((Staging *)group->state)->host + first;
    if (upload)
        stream_upload(group->stream, group->buffers->inbox, first * sizeof(float), host, count * sizeof(float));
    else
        stream_download(group->stream, host, group->buffers->outbox, first * sizeof(float), count * sizeof(float));
}

// Copies the messages from the device, or to it those that did not go there as they arrived; adjacent ones together.
static void copy_messages(const LinkGroup *group, bool upload)
{
    int first = 0, end = 0;
    FOR_LINKS (link, group) {
        if (upload && (is_shared(link) || is_in_pieces(link)))
            continue;
        if (link->first != end) {
            copy_floats(group, upload, first, end - first);
            first = link->first;
        }
        end = link->first + link->count;
    }
    copy_floats(group, upload, first, end - first);
}

static void download(LinkGroup *group)
{
    if (group->buffers->outbox != ((Staging *)group->state)->host)
        copy_messages(group, false);
}

static void send_pieces(LinkGroup *group)
{
    FOR_LINKS (link, group)
        for (int start = 0; start < link->count; start += piece_length(link, start))
            links_send(group, link, ((Staging *)group->state)->host + link->first + start, carried(link, start));
}

static void take_piece(LinkGroup *group, Connection *link)
{
    Staging *staging = group->state;
    const int start = link->arrived, length = piece_length(link, start);
    link->arrived += length;
    staging->left -= link->arrived == link->count;
    expect_next_piece(group, link);
    if (is_shared(link))
        stream_upload(group->stream, group->buffers->inbox, link->own.offset,
                      (char *)staging->remotes[link->rank].address + link->other.offset, length * sizeof(float));
    else if (is_in_pieces(link))
        copy_floats(group, true, link->first + start, length);
}

// Takes all pieces that have come with one call, so that many links do not cost their square.
static bool take_pieces(LinkGroup *group, bool wait)
{
    const Staging *staging = group->state;
    int count = 0;
    if (staging->left > 0 && wait)
        TRACED(MPI_Waitsome, group->count, staging->receives, &count, staging->finished, MPI_STATUSES_IGNORE);
    else if (staging->left > 0)
        MPI_Testsome(group->count, staging->receives, &count, staging->finished, MPI_STATUSES_IGNORE);
    for (int n = 0; n < count; n++)
        take_piece(group, &group->links[staging->finished[n]]);
    return staging->left == 0;
}

static bool have_arrived(LinkGroup *group)
{
    return take_pieces(group, false);
}

static void upload_arrivals(LinkGroup *group)
{
    while (!take_pieces(group, true))
        ;
    copy_messages(group, true);
}

// Tells the senders that their segments have been read.
static void send_receipts(LinkGroup *group)
{
    FOR_LINKS (link, group)
        if (is_shared(link))
            links_send(group, link, NULL, 0);
}

static void await_receipts(LinkGroup *group)
{
    FOR_LINKS (link, group)
        if (is_shared(link))
            links_receive(group, link, NULL, 0, links_request(group));
    links_wait(group);
}

const TransportType staged_transport = {
    .traits = {"staged", "staged_pairs", .through_host = true},
    .state_bytes = sizeof(Staging),
    .state_bytes_per_rank = sizeof(Segment),
    .reserve = reserve,
    .open = open_segments,
    .expect = expect,
    .begin = download,
    .send = send_pieces,
    .arrived = have_arrived,
    .end = upload_arrivals,
    .send_receipt = send_receipts,
    .await_receipt = await_receipts,
    .release = release,
};
