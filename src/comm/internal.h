// What the files of this folder share, and nothing outside it may see.
#pragma once

#include <mpi.h>

#include "comm/comm.h"

struct Comm {
    MPI_Comm mpi;
    int rank, size;
};
