// Starts an MPI that provides the thread level that the argument names: "single", or else the one that is asked for.
#include <mpi.h>
#include <string.h>

#include "comm/comm.h"

static bool single, called;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    called = true;
    return PMPI_Init_thread(argc, argv, single ? MPI_THREAD_SINGLE : required, provided);
}

int main(int argc, char **argv)
{
    single = argc > 1 && strcmp(argv[1], "single") == 0;
    comm_finish(comm_start());
    return !called;
}
