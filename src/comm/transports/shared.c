// The form of the staged transport in which both ranks have the same host memory: its test, and what was refused.
#include <stdio.h>

#include "backends/segment.h"
#include "comm/transports/internal.h"
#include "core/memory.h"

static void copy_number(const TransportChoice *choice, const Comm *node, int *buffer)
{
    Segment own, other = {0};
    int *ids = NEW(int, node->size);
    if (segment_create(choice->device, sizeof(int), &own))
        stream_read(choice->stream, own.address, buffer, node->rank * sizeof(int), sizeof(int));
    comm_share(node, &(int){segment_id(&own)}, ids, sizeof *ids);
    for (int n = 0; n < node->size; n++)
        if (n != node->rank && segment_follow(choice->device, ids[n], &other))
            stream_write(choice->stream, buffer, n * sizeof(int), other.address, sizeof(int));
    segment_close(choice->device, &other);
    MPI_Barrier(node->mpi);
    segment_close(choice->device, &own);
    free(ids);
}

// Puts the cause of the first rank that gives one in `text`. Returns whether any does.
static bool describe_refusal(const Comm *comm, const char *cause, char text[REFUSAL_LENGTH])
{
    Error first = {0};
    if (comm_agree(comm,
                   !*cause ||
                       error_set(&first, STATUS_FAILED, "on rank %d, %s", comm_name(comm, comm_rank(comm)), cause),
                   &first))
        return false;
    snprintf(text, REFUSAL_LENGTH, "%.*s", REFUSAL_LENGTH - 1, first.message);
    return true;
}

static bool test(TransportChoice *choice, Error *error)
{
    (void)error;
    const int left_out = choice_test_node(choice, copy_number);
    Error refusal = segment_take_refusal(choice->device);
    if (!describe_refusal(choice->comm, refusal.message, choice->summary->sharing_refused)) {
        if (left_out >= 0)
            error_set(&refusal, STATUS_FAILED, "the segments of rank %d are out of sight, as in another IPC namespace",
                      comm_name(choice->comm, left_out));
        describe_refusal(choice->comm, refusal.message, choice->summary->sharing_refused);
    }
    snprintf(choice->reason, sizeof choice->reason, "test messages through shared memory arrived intact");
    return true;
}

void transport_review(Device *device, const Comm *comm, TransportSummary *summary)
{
    const Error refusal = segment_take_refusal(device);
    describe_refusal(comm, refusal.message, summary->sharing_lost);
}

const TransportType shared_transport = {
    .traits = {"shared", .through_host = true}, .inside_node = true, .shared_form = true, .test = test};
