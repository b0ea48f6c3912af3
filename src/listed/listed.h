// Bonds, angles, dihedrals, CMAP, 1-4 pairs and position restraints, in one launch. A rank holds the tables of the
// molecule types, and finds its own terms in them at each search.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"
#include "core/kernels/atoms.h"
#include "core/system.h"

typedef struct Listed Listed;

// `comm` is the group of the domain ranks.
Listed *listed_create(Device *device, const Comm *comm, const System *system);
void listed_destroy(Listed *listed);

// After each search. Collective, and blocks. Fails unless the ranks together have exactly the system's terms.
bool listed_assign(Listed *listed, Stream *stream, const Atoms *atoms, Error *error);

void listed_queue_forces(const Listed *listed, Stream *stream, bool energies);
