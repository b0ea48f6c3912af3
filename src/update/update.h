// Moves the atoms: leap-frog with SETTLE and LINCS, the thermostat, and the removal of centre-of-mass motion. In step n
// the slots hold x(n) and v(n - 1/2).
#pragma once

#include "backends/device.h"
#include "comm/comm.h"
#include "core/kernels/atoms.h"
#include "core/system.h"

typedef struct Update Update;

// Works on `stream`. `comm` is the group of the domain ranks.
Update *update_create(Device *device, Stream *stream, const Comm *comm, const System *system);
void update_destroy(Update *update);

// After each search: finds the home atoms' groups.
void update_assign(Update *update, const Atoms *atoms);

// Before the first step, with zero forces. Unless the input is a continuation, constrains the positions and
// velocities and stops the centre of mass. Collective.
void update_start(Update *update);

// Queues the step, which leaves the forces zero. The last step is made only for its energies, and moves nothing.
void update_advance(Update *update, int64_t step, bool energies, bool last);

// Follows update_advance, and prepares the coupling of the next step. Returns whether there is any; if so, it is
// collective, and on several ranks it blocks.
bool update_couple(Update *update, int64_t step);

// The energy that the thermostat has given to the system, up to the latest update_couple. Blocks.
double update_heat(const Update *update);
