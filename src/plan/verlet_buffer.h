// How far beyond the cut-off a pair list must reach, from the errors of energy and pressure that the input tolerates.
#pragma once

#include "plan/conditions.h"

// A pair can be missed by either list, so the two share the tolerances. The estimate takes atoms to fly freely, which
// is nearly so over the life of the inner list and, in a liquid, a large overestimate over that of the outer. The drift
// that is really seen therefore comes from the inner list, which gets the smaller share.
#define INNER_LIST_SHARE 0.2

typedef struct VerletBuffer VerletBuffer;

// Keeps no pointer to either.
VerletBuffer *verlet_buffer_create(const System *system, const Conditions *conditions);
void verlet_buffer_destroy(VerletBuffer *buffer);

// Makes the estimates those of nbnxm/cluster_list.h, in place of nbnxm/pair_list.h.
void verlet_buffer_assume_cluster_pairs(VerletBuffer *buffer);

// The spreading of plan/conditions.h that the fastest atoms would have in a gas.
double verlet_buffer_free_spreading(const VerletBuffer *buffer);

// The smallest radius, at least the cut-off, of a list that is last used `age` steps after the positions that it was
// made from. Its estimated errors are within `share` of the tolerances, and at that spreading no pair that it lacks
// collides.
double verlet_buffer_radius(const VerletBuffer *buffer, int age, double share, double spreading);

// The largest spreading that such a list can stand, times its age: a length.
double verlet_buffer_largest_spread(const VerletBuffer *buffer, int age, double share, double radius);
