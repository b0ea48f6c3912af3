#include "comm/comm.h"

#include <string.h>
#include <time.h>

#include "comm/internal.h"
#include "core/memory.h"

static Comm *wrap(MPI_Comm mpi)
{
    if (mpi == MPI_COMM_NULL)
        return NULL;
    Comm *comm = NEW(Comm, 1);
    comm->mpi = mpi;
    MPI_Comm_rank(mpi, &comm->rank);
    MPI_Comm_size(mpi, &comm->size);
    return comm;
}

static void end_all_ranks(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

Comm *comm_start(void)
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    Comm *world = wrap(MPI_COMM_WORLD);
    if (world->size > 1)
        error_on_abort(end_all_ranks);
    return world;
}

void comm_finish(Comm *world)
{
    error_on_abort(NULL);
    free(world);
    MPI_Finalize();
}

int comm_rank(const Comm *comm)
{
    return comm ? comm->rank : 0;
}

int comm_size(const Comm *comm)
{
    return comm ? comm->size : 1;
}

Comm *comm_subset(const Comm *comm, bool member)
{
    MPI_Comm subset = MPI_COMM_NULL;
    if (comm)
        MPI_Comm_split(comm->mpi, member ? 0 : MPI_UNDEFINED, comm->rank, &subset);
    return wrap(subset);
}

Comm *comm_node(const Comm *comm)
{
    MPI_Comm node = MPI_COMM_NULL;
    if (comm)
        MPI_Comm_split_type(comm->mpi, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &node);
    return wrap(node);
}

void comm_destroy(Comm *comm)
{
    if (comm)
        MPI_Comm_free(&comm->mpi);
    free(comm);
}

bool comm_agree(const Comm *comm, bool ok, Error *error)
{
    if (comm_size(comm) == 1)
        return ok;
    int first = ok ? comm->size : comm->rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm->mpi);
    if (first == comm->size)
        return ok;
    comm_broadcast(comm, first, error, sizeof *error);
    return false;
}

void comm_sum(const Comm *comm, double *values, int count)
{
    if (comm_size(comm) > 1)
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, comm->mpi);
}

void comm_broadcast(const Comm *comm, int root, void *data, size_t bytes)
{
    if (comm)
        MPI_Bcast(data, (int)bytes, MPI_BYTE, root, comm->mpi);
}

void comm_share(const Comm *comm, const void *mine, void *all, size_t bytes)
{
    if (comm)
        MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, comm->mpi);
    else
        memcpy(all, mine, bytes);
}

void *comm_deliver(const Comm *comm, const void *items, size_t item_bytes, int *counts)
{
    if (!comm)
        return memcpy(memory_allocate(counts[0], item_bytes), items, counts[0] * item_bytes);
    const int ranks = comm->size;
    int *sent = NEW(int, ranks), *sent_start = NEW(int, ranks + 1), *received_start = NEW(int, ranks + 1);
    memcpy(sent, counts, ranks * sizeof *sent);
    MPI_Alltoall(sent, 1, MPI_INT, counts, 1, MPI_INT, comm->mpi);
    for (int r = 0; r < ranks; r++) {
        sent_start[r + 1] = sent_start[r] + sent[r];
        received_start[r + 1] = received_start[r] + counts[r];
    }
    void *received = memory_allocate(received_start[ranks], item_bytes);
    MPI_Datatype item = MPI_DATATYPE_NULL;
    MPI_Type_contiguous((int)item_bytes, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Alltoallv(items, sent, sent_start, item, received, counts, received_start, item, comm->mpi);
    MPI_Type_free(&item);
    free(sent);
    free(sent_start);
    free(received_start);
    return received;
}

void comm_rest(const Comm *comm)
{
    if (!comm)
        return;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(comm->mpi, &request);
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}
