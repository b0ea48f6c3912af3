// NCCL's calls for buffers in host memory, over MPI. A group blocks until all its messages have been taken, so a run
// ends only if the ranks queue their transfers in an order that they share.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { FLOAT_TYPE = 7, INVALID_ARGUMENT = 4, FIRST_TAG = 2000, MOST_RANKS = 16 };

typedef struct {
    int root, tag;
    char rest[120];
} Id;

typedef struct {
    int tag, in_world[MOST_RANKS];
} Group;

int mock_open_groups, mock_messages;
static MPI_Request requests[2 * MOST_RANKS];
static int pending;

int ncclGetUniqueId(Id *id)
{
    static int made;
    MPI_Comm_rank(MPI_COMM_WORLD, &id->root);
    id->tag = FIRST_TAG + 2 * (MOST_RANKS * made++ + id->root);
    return 0;
}

int ncclCommInitRank(Group **result, int ranks, Id id, int rank)
{
    if (getenv("MOCK_NCCL_REFUSES"))
        return INVALID_ARGUMENT;
    Group *group = *result = calloc(1, sizeof *group);
    *group = (Group){id.tag + 1, {id.root}};
    if (rank > 0) {
        MPI_Send(&rank, 1, MPI_INT, id.root, id.tag, MPI_COMM_WORLD);
        MPI_Recv(group->in_world, ranks, MPI_INT, id.root, id.tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int n = 1, other = 0; rank == 0 && n < ranks; n++) {
        MPI_Status status;
        MPI_Recv(&other, 1, MPI_INT, MPI_ANY_SOURCE, id.tag, MPI_COMM_WORLD, &status);
        group->in_world[other] = status.MPI_SOURCE;
    }
    for (int n = 1; rank == 0 && n < ranks; n++)
        MPI_Send(group->in_world, ranks, MPI_INT, group->in_world[n], id.tag, MPI_COMM_WORLD);
    mock_open_groups++;
    return 0;
}

int ncclCommDestroy(Group *group)
{
    mock_open_groups--;
    free(group);
    return 0;
}

int ncclGroupStart(void)
{
    return pending > 0 ? INVALID_ARGUMENT : 0;
}

int ncclGroupEnd(void)
{
    MPI_Status statuses[2 * MOST_RANKS];
    MPI_Waitall(pending, requests, statuses); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    mock_messages += pending;
    pending = 0;
    return 0;
}

int ncclSend(const void *start, size_t count, int type, int rank, Group *group, void *stream)
{
    MPI_Issend(start, (int)count, MPI_FLOAT, group->in_world[rank], group->tag, MPI_COMM_WORLD, &requests[pending++]);
    return type == FLOAT_TYPE ? 0 : INVALID_ARGUMENT;
}

int ncclRecv(void *start, size_t count, int type, int rank, Group *group, void *stream)
{
    MPI_Irecv(start, (int)count, MPI_FLOAT, group->in_world[rank], group->tag, MPI_COMM_WORLD, &requests[pending++]);
    return type == FLOAT_TYPE ? 0 : INVALID_ARGUMENT;
}

const char *ncclGetErrorString(int status)
{
    return "invalid argument";
}
// NOLINTEND(readability-identifier-naming)
