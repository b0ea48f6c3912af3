// How far beyond the cut-off a pair list must reach, from the energy drift that the input tolerates.
#pragma once

#include "core/system.h"

// A pair can be missed by either list, so the two share the tolerance. The estimate takes atoms to fly freely, which
// is nearly so over the life of the inner list and a large overestimate over that of the outer. The drift that is
// really seen therefore comes from the inner list, which gets the smaller share.
#define INNER_LIST_SHARE 0.2

typedef struct VerletBuffer VerletBuffer;

// Keeps no pointer to the system.
VerletBuffer *verlet_buffer_create(const System *system);
void verlet_buffer_destroy(VerletBuffer *buffer);

// The smallest list radius, at least the cut-off, whose estimated drift is within `tolerance` (kJ/mol/ps per atom)
// when the list is last used `age` steps after the positions that it was made from.
double verlet_buffer_radius(const VerletBuffer *buffer, int age, double tolerance);
