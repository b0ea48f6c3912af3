// Moves the atoms: leap-frog with SETTLE and LINCS, and with the changes to the velocities that the couplings have
// decided on. In step n the slots hold x(n) and v(n - 1/2).
#pragma once

#include "comm/exchange.h"
#include "update/barostat.h"
#include "update/thermostat.h"

typedef struct Update Update;

// Works on `stream`, as does `constraint_halo`. That and `barostat` are NULL if there are none.
Update *update_create(Device *device, Stream *stream, Exchange *constraint_halo, const System *system,
                      Thermostat *thermostat, const Barostat *barostat);
void update_destroy(Update *update);

// After each search: finds the home atoms' groups and partners. May fail on this rank alone.
bool update_assign(Update *update, const Atoms *atoms, Error *error);

// Before the first step, in this order, with zero forces. Unless the input is a continuation, they constrain the
// positions and velocities and stop the centre of mass. These and update_advance are collective, and need the
// constraint halo's positions to be current.
void update_start_positions(Update *update);
void update_start_velocities(Update *update);

// Queues the step, which leaves the forces zero. The last step is made only for its energies, and moves nothing.
void update_advance(Update *update, int64_t step, bool energies, bool last);
