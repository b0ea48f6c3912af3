// Coupling of the cell to a pressure. The cell lives on the device, in double precision. Every working rank, the PME
// rank too, makes the same decisions from the same sums, so no cell is ever sent.
//
// Berendsen and C-rescale stretch the system at the end of the step that measured the pressure. Parrinello-Rahman
// does so a step later, and in that step its strain is also a friction in the update.
#pragma once

#include "backends/device.h"
#include "comm/transport.h"
#include "core/run_state.h"
#include "update/dispersion.h"
#include "update/kernels/barostat.h"

typedef struct Barostat Barostat;

// Works on `stream`. `comm` is the group of the working ranks. It stretches the cell, and on a rank that
// `owns_atoms` also those and the cell's periodic shifts. A PME rank owns none, and gets positions anew in each step.
Barostat *barostat_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes,
                          const System *system, Dispersion dispersion, bool owns_atoms);
void barostat_destroy(Barostat *barostat);

// Whether the step must fill Atoms.sums for the barostat.
bool barostat_measures(const Settings *settings, int64_t step);

// Follows the update of every step but the last, and returns whether it had work. If the step has measured the
// pressure, it is collective, and on several ranks it blocks.
bool barostat_couple(Barostat *barostat, const Atoms *atoms, int64_t step);

// Gets the cell that the atoms are in, and returns the energy that the barostat has given to the system. Blocks.
double barostat_read(const Barostat *barostat, Box *box);

// With the cell. Both block.
void barostat_save(const Barostat *barostat, RunState *state);
void barostat_restore(Barostat *barostat, const RunState *state);

// ---- For the update ----

BarostatState *barostat_state(const Barostat *barostat);

// Whether the state has a strain that will be applied at the end of this step.
bool barostat_strain_is_pending(const Barostat *barostat);
