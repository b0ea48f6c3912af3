// What the files of this folder share, and nothing outside it may see.
#pragma once

#include <mpi.h>

#include "backends/trace.h"
#include "comm/comm.h"

// MPICH's MPI_STATUSES_IGNORE is the address 1, which GCC takes for an array that is too short.
#if defined(MPICH) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

struct Comm {
    MPI_Comm mpi;
    int rank, size;
    int *names;    // see comm_name; or NULL
    void *library; // a collective transport's own communicator, which the exchanges of the group share
    int library_users;
    unsigned deliveries; // calls of comm_deliver so far
};

// The group of a communicator, which it takes over; NULL for MPI_COMM_NULL.
Comm *comm_wrap(MPI_Comm mpi);

// Makes an MPI call, and shows it in the trace.
#define TRACED(function, ...) (trace_begin(#function), function(__VA_ARGS__), trace_end())

// Tags from 0 to 99 are the exchanges', and those from 999 on the roll calls'.
enum { TAG_COUNTS = 100, TAG_ITEMS = TAG_COUNTS + 2, TAG_TEST, TAG_CLOCK, TAG_NETWORK, TAG_UNUSED };
