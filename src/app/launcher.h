// What the launcher says that it started. An MPI library that does not speak the launcher's process-management
// interface (PMI) makes each task a job of one rank, and each of those would give a valid result.
#pragma once

#include "comm/comm.h"

typedef struct {
    const char *variable; // that gave the count; NULL if there is nothing to compare
    long tasks;
    bool first; // this is task 0
} Launch;

// Call it before MPI starts, which may set the same variables.
Launch launcher_read(void);

// Fails if MPI has one rank where the launcher started several. Tasks other than the first fail a few seconds later, so
// that a launcher which ends the job at the first failure shows the message once.
bool launcher_check(Launch launch, const Comm *world, Error *error);
