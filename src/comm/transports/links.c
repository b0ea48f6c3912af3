// MPI's messages along the links of a group.
#include "comm/transports/internal.h"
#include "core/memory.h"

MPI_Request *links_request(LinkGroup *group)
{
    if (group->request_count == group->request_room)
        RESIZE(group->requests, group->request_room += 16);
    return &group->requests[group->request_count++];
}

void links_send(LinkGroup *group, const Connection *link, const float *data, int floats)
{
    TRACED(MPI_Isend, data, floats, MPI_FLOAT, link->rank, group->buffers->tag, group->comm->mpi, links_request(group));
}

void links_receive(const LinkGroup *group, const Connection *link, float *data, int floats, MPI_Request *request)
{
    TRACED(MPI_Irecv, data, floats, MPI_FLOAT, link->rank, !group->buffers->tag, group->comm->mpi, request);
}

void links_wait(LinkGroup *group)
{
    if (group->request_count > 0)
        TRACED(MPI_Waitall, group->request_count, group->requests, MPI_STATUSES_IGNORE);
    group->request_count = 0;
}

bool links_test(LinkGroup *group)
{
    int done = 0;
    MPI_Testall(group->request_count, group->requests, &done, MPI_STATUSES_IGNORE);
    return done;
}
