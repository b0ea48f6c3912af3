#include "comm/loan.h"

#include <string.h>

#include "backends/segment.h"
#include "core/memory.h"

struct Loan {
    Device *device;
    const Comm *comm;
    const Transport *routes;
    float *buffer;     // the array, if it is private
    int *ids;          // of each rank's segment, or NO_SEGMENT
    Segment *segments; // by rank: this one's own, and those that it has open
};

Loan *loan_create(Device *device, const Comm *comm, const Transport *routes)
{
    Loan *loan = NEW(Loan, 1);
    *loan = (Loan){device, comm, routes, NULL, NEW(int, comm_size(comm)), NEW(Segment, comm_size(comm))};
    for (int rank = 0; rank < comm_size(comm); rank++)
        loan->ids[rank] = NO_SEGMENT;
    return loan;
}

void loan_destroy(Loan *loan)
{
    for (int rank = 0; rank < comm_size(loan->comm); rank++)
        segment_close(loan->device, &loan->segments[rank]);
    device_release(loan->device, loan->buffer);
    free(loan->segments);
    free(loan->ids);
    free(loan);
}

static bool has_visitors(const Loan *loan)
{
    bool shares = false;
    for (int rank = 0; rank < comm_size(loan->comm); rank++)
        shares |= loan->routes[rank] == TRANSPORT_SHARED;
    return shares && device_info(loan->device)->synchronous;
}

// Tells all ranks of this one's segment, and closes those that their owners have given up. An outgrown segment thus
// lasts until no rank can still be about to open it. Returns whether any rank's has changed.
static bool publish(Loan *loan, Segment own)
{
    const int ranks = comm_size(loan->comm);
    int *ids = NEW(int, ranks);
    comm_share(loan->comm, &(int){segment_id(&own)}, ids, sizeof *ids);
    const bool changed = memcmp(ids, loan->ids, ranks * sizeof *ids) != 0;
    free(loan->ids);
    loan->ids = ids;
    for (int rank = 0; rank < ranks; rank++)
        if (segment_id(&loan->segments[rank]) != ids[rank])
            segment_close(loan->device, &loan->segments[rank]);
    loan->segments[comm_rank(loan->comm)] = own;
    return changed;
}

static bool open_others(Loan *loan)
{
    bool opened = true;
    for (int rank = 0; opened && rank < comm_size(loan->comm); rank++)
        if (rank != comm_rank(loan->comm) && loan_reaches(loan, rank))
            opened = segment_follow(loan->device, loan->ids[rank], &loan->segments[rank]);
    return opened;
}

float *loan_reserve(Loan *loan, size_t floats)
{
    const Segment *own = &loan->segments[comm_rank(loan->comm)];
    const size_t bytes = (floats + 1) * sizeof(float); // a segment cannot be empty
    Segment next = *own;
    if (has_visitors(loan) && bytes > own->bytes && segment_create(loan->device, bytes, &next))
        memset(next.address, 0, bytes); // before any visitor, so that the pages are in this rank's NUMA node
    if (publish(loan, next))            // then a rank that cannot open another's segment withdraws its own
        publish(loan, open_others(loan) ? next : (Segment){0});
    return own->address ? own->address : DEVICE_RESERVE(loan->device, loan->buffer, floats);
}

bool loan_reaches(const Loan *loan, int rank)
{
    const int me = comm_rank(loan->comm);
    return rank == me ||
           (loan->routes[rank] == TRANSPORT_SHARED && loan->ids[rank] != NO_SEGMENT && loan->ids[me] != NO_SEGMENT);
}

long loan_detour(const Loan *loan, int rank)
{
    const Segment *own = &loan->segments[comm_rank(loan->comm)], *other = &loan->segments[rank];
    return (long)((uintptr_t)other->address - (uintptr_t)own->address) / (long)sizeof(float);
}
