// Moves the atoms: leap-frog with SETTLE and LINCS, and with the changes to the velocities that the couplings have
// decided on. In step n the slots hold x(n) and v(n - 1/2).
#pragma once

#include "update/barostat.h"
#include "update/thermostat.h"

typedef struct Update Update;

// Works on `stream`. `barostat` is NULL if there is none.
Update *update_create(Device *device, Stream *stream, const System *system, VelocityCoupling *thermostat,
                      const PressureCoupling *barostat);
void update_destroy(Update *update);

// After each search: finds the home atoms' groups.
void update_assign(Update *update, const Atoms *atoms);

// Before the first step, with zero forces. Unless the input is a continuation, constrains the positions and
// velocities and stops the centre of mass. Collective.
void update_start(Update *update);

// Queues the step, which leaves the forces zero. The last step is made only for its energies, and moves nothing.
void update_advance(Update *update, int64_t step, bool energies, bool last);
