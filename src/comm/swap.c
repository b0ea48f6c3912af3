#include "comm/internal.h"
#include "core/memory.h"

// Messages between two ranks keep their order, so a count and its items can have one tag, and leave together.
void *comm_swap(const Comm *comm, const void *items, size_t item_bytes, CommPartners to, CommPartners from)
{
    if (to.count + from.count == 0)
        return memory_allocate(0, item_bytes);
    trace_begin("MPI swap");
    MPI_Datatype item = MPI_DATATYPE_NULL;
    MPI_Type_contiguous((int)item_bytes, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Request *requests = NEW(MPI_Request, 2 * ((size_t)to.count + from.count));
    int pending = 0;
    for (CommPartner *partner = from.list; partner < from.list + from.count; partner++)
        MPI_Irecv(&partner->items, 1, MPI_INT, partner->rank, TAG_ITEMS, comm->mpi, &requests[pending++]);
    const char *out = items;
    for (const CommPartner *partner = to.list; partner < to.list + to.count; partner++) {
        MPI_Isend(&partner->items, 1, MPI_INT, partner->rank, TAG_ITEMS, comm->mpi, &requests[pending++]);
        if (partner->items > 0)
            MPI_Isend(out, partner->items, item, partner->rank, TAG_ITEMS, comm->mpi, &requests[pending++]);
        out += partner->items * item_bytes;
    }
    MPI_Waitall(from.count, requests, MPI_STATUSES_IGNORE);

    char *received = memory_allocate(comm_partners_items(from), item_bytes), *in = received;
    for (const CommPartner *partner = from.list; partner < from.list + from.count; partner++) {
        if (partner->items > 0)
            MPI_Irecv(in, partner->items, item, partner->rank, TAG_ITEMS, comm->mpi, &requests[pending++]);
        in += partner->items * item_bytes;
    }
    MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&item);
    free(requests);
    trace_end();
    return received;
}
