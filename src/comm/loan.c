#include "comm/loan.h"

#include <string.h>

#include "backends/segment.h"
#include "core/memory.h"

enum { PRIVATE = -1 };

struct Loan {
    Device *device;
    const Comm *comm;
    const Transport *routes;
    float *buffer;     // the array, if it is private
    int *ids;          // of each rank's segment, or PRIVATE
    Segment *segments; // by rank: this one's own, and those that it has open
};

Loan *loan_create(Device *device, const Comm *comm, const Transport *routes)
{
    Loan *loan = NEW(Loan, 1);
    *loan = (Loan){device, comm, routes, NULL, NEW(int, comm_size(comm)), NEW(Segment, comm_size(comm))};
    return loan;
}

void loan_destroy(Loan *loan)
{
    for (int rank = 0; rank < comm_size(loan->comm); rank++)
        segment_close(loan->device, &loan->segments[rank]);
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

float *loan_reserve(Loan *loan, size_t floats)
{
    const int me = comm_rank(loan->comm);
    const size_t bytes = (floats + 1) * sizeof(float); // a segment cannot be empty
    Segment own = loan->segments[me];
    if (has_visitors(loan) && bytes > own.bytes) {
        own = segment_with_spare(loan->device, bytes);
        memset(own.address, 0, bytes); // before any visitor, so that the pages are in this rank's NUMA node
    }
    // An outgrown segment closes only after this, when no rank can still be about to open it.
    comm_share(loan->comm, &(int){own.address ? own.id : PRIVATE}, loan->ids, sizeof *loan->ids);
    for (int rank = 0; rank < comm_size(loan->comm); rank++)
        if (loan->segments[rank].id != loan->ids[rank])
            segment_close(loan->device, &loan->segments[rank]);
    loan->segments[me] = own;
    return own.address ? own.address : DEVICE_RESERVE(loan->device, loan->buffer, floats);
}

bool loan_reaches(const Loan *loan, int rank)
{
    const int me = comm_rank(loan->comm);
    return rank == me ||
           (loan->routes[rank] == TRANSPORT_SHARED && loan->ids[rank] != PRIVATE && loan->ids[me] != PRIVATE);
}

long loan_detour(Loan *loan, int rank)
{
    const Segment *own = &loan->segments[comm_rank(loan->comm)];
    Segment *other = &loan->segments[rank];
    if (other != own && !other->address && !segment_open(loan->device, loan->ids[rank], other))
        error_abort("cannot open an array of rank %d; try -noshm", rank);
    return (long)((uintptr_t)other->address - (uintptr_t)own->address) / (long)sizeof(float);
}
