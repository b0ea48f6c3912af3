#include "comm/timeline.h"

#include <math.h>

#include "comm/internal.h"
#include "core/clock.h"
#include "core/memory.h"

// A step takes about 50 spans, and a span 100 bytes of the file.
enum { RANK_SPANS = 16384, JOB_SPANS = 1 << 20, ROUND_TRIPS = 8 };

static double zero; // rank 0's start, on this rank's clock

// Rank 0 read its clock at some time during a round trip. The quickest trip says when (Cristian, 1989).
static double ask_for_zero(const Comm *leaders)
{
    double least = INFINITY, best = 0;
    for (int n = 0; n < ROUND_TRIPS; n++) {
        double since_zero = 0;
        const double before = clock_seconds();
        MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, TAG_CLOCK, &since_zero, 1, MPI_DOUBLE, 0, TAG_CLOCK, leaders->mpi,
                     MPI_STATUS_IGNORE);
        const double taken = clock_seconds() - before;
        if (taken < least) {
            least = taken;
            best = before + taken / 2 - since_zero;
        }
    }
    return best;
}

static void answer(const Comm *leaders)
{
    for (int r = 1; r < comm_size(leaders); r++)
        for (int n = 0; n < ROUND_TRIPS; n++) {
            MPI_Recv(NULL, 0, MPI_BYTE, r, TAG_CLOCK, leaders->mpi, MPI_STATUS_IGNORE);
            MPI_Send(&(double){clock_seconds() - zero}, 1, MPI_DOUBLE, r, TAG_CLOCK, leaders->mpi);
        }
}

// The ranks of a node have one clock, so only the first of each asks.
void timeline_start(const Comm *comm, Device *device)
{
    Comm *node = comm_node(comm), *leaders = comm_subset(comm, comm_rank(node) == 0);
    zero = clock_seconds();
    if (comm_rank(comm) == 0)
        answer(leaders);
    else if (leaders)
        zero = ask_for_zero(leaders);
    comm_broadcast(node, 0, &zero, sizeof zero);
    comm_destroy(leaders);
    comm_destroy(node);
    const int share = JOB_SPANS / comm_size(comm);
    trace_start(device, share < RANK_SPANS ? share : RANK_SPANS);
}

Timeline timeline_stop(const Comm *comm, Device *device)
{
    int count = 0;
    double until = 0;
    Span *spans = trace_stop(device, &count, &until);
    until -= zero;
    if (comm)
        MPI_Allreduce(MPI_IN_PLACE, &until, 1, MPI_DOUBLE, MPI_MIN, comm->mpi);

    Timeline timeline = {comm_size(comm), .names = NEW(int, comm_size(comm)), .counts = NEW(int, comm_size(comm))};
    for (int r = 0; r < timeline.ranks; r++)
        timeline.names[r] = comm_name(comm, r);
    for (int n = 0; n < count; n++) {
        spans[n].begin -= zero;
        spans[n].end -= zero;
        if (spans[n].begin < until)
            spans[timeline.counts[0]++] = spans[n];
    }
    timeline.spans = comm_deliver(comm, spans, sizeof *spans, timeline.counts);
    free(spans);
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    free(timeline->names);
    free(timeline->counts);
    free(timeline->spans);
    *timeline = (Timeline){0};
}
