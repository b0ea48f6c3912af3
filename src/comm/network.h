// Finds a run's nodes, and times MPI's messages inside and between them.
#pragma once

#include "comm/comm.h"
#include "core/machine.h"

// Sets each rank's node, which is known by its lowest rank, and returns the most ranks that a node has. Collective.
int network_find_nodes(const Comm *comm, int *node_of_rank);

// Takes some tens of milliseconds, on the first two nodes. The figures are on rank 0, and have one digit, so that runs
// on the same machine seldom differ. Collective.
Network network_measure(const Comm *comm, const int *node_of_rank);
