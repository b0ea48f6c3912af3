// Brings a vector of every atom to rank 0, a tile at a time, so that no rank holds the whole of a replicated system.
// NULL is the gather of a rank without a domain, and does nothing.
#pragma once

#include "dd/domain.h"

typedef struct Gather Gather;

// Copies the home slots of one of the arrays of `atoms` to the host. Positions come in the system's own frame. The
// domain must outlive the gather.
Gather *gather_create(const Domain *domain, const Box *box, const Atoms *atoms, const Float4 *array);
void gather_destroy(Gather *gather);

// Collective over the domain ranks. On rank 0, `vectors` has room for a tile, and gets its atoms in the order of ids.
void gather_tile(const Gather *gather, int tile, float (*vectors)[3]);
