// Coupling of the velocities: each temperature group's thermostat, and the removal of each motion group's
// centre-of-mass velocity. The update measures v(n + 1/2) in step n, this module decides, and step n + 1 obeys.
#pragma once

#include "backends/device.h"
#include "comm/transport.h"
#include "core/run_state.h"
#include "update/kernels/thermostat.h"

typedef struct Thermostat Thermostat;

// Works on `stream`. `comm` is the group of the domain ranks.
Thermostat *thermostat_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes,
                              const System *system);
void thermostat_destroy(Thermostat *thermostat);

// Follows the update of every step but the last. Returns whether the step has measured the motion; if so, it is
// collective, and on several ranks it blocks.
bool thermostat_couple(Thermostat *thermostat, int64_t step);

// The energy that the thermostat has given to the system, up to the latest decision. Blocks.
double thermostat_heat(const Thermostat *thermostat);

// The centre-of-mass velocities that the next update will remove, by thermostat_motion_group. False if it will remove
// none. Blocks.
bool thermostat_drift(const Thermostat *thermostat, float drift[MOST_MOTION_GROUPS][3]);

// For the state's step, which is the next or was the last. The drift is left out, so the state's velocities must be
// free of it. A state is restored after the update has started. Both block.
void thermostat_save(const Thermostat *thermostat, RunState *state);
void thermostat_restore(Thermostat *thermostat, const RunState *state);

// ---- For the update ----

typedef struct {
    double *motion;
    ThermostatState *state;
    int temperature_groups, motion_groups; // at least 1
} ThermostatView;

ThermostatView thermostat_view(const Thermostat *thermostat);

// The atoms whose motion is not removed come after the last true group.
int thermostat_motion_group(const Settings *settings, const TopologyAtom *atom);

// Whether the thermostat acts in the step, and whether it must measure the motion for the next.
bool thermostat_acts(const Settings *settings, int64_t step);
bool thermostat_measures(const Settings *settings, int64_t step);

// Decides for `step`, from the motion that has just been measured. Collective.
void thermostat_decide(Thermostat *thermostat, int64_t step, bool acts, bool remove_motion);

// Whether there has been a decision since the last call.
bool thermostat_take_decision(Thermostat *thermostat);
