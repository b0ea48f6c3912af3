#include "comm/counts.h"

#include <string.h>

#include "comm/internal.h"

void counts_add_up(const Comm *comm, const uint64_t *own, int count, uint64_t *before, uint64_t *all)
{
    memcpy(before, own, count * sizeof *own);
    if (comm_size(comm) > 1)
        TRACED(MPI_Scan, own, before, count, MPI_UINT64_T, MPI_SUM, comm->mpi);
    memcpy(all, before, count * sizeof *own);
    comm_broadcast(comm, comm_size(comm) - 1, all, count * sizeof *all);
    for (int n = 0; n < count; n++)
        before[n] -= own[n];
}
