// The long-range parts of the Coulomb and dispersion interactions, by smooth particle-mesh Ewald on one device.
#pragma once

#include "backends/device.h"
#include "core/kernels/atoms.h"
#include "core/kernels/sums.h"
#include "core/system.h"

typedef struct Pme Pme;

// Works on `stream`.
Pme *pme_create(Device *device, Stream *stream, const System *system);
void pme_destroy(Pme *pme);

// Changes the grid, the order, the Ewald coefficients and the interactions that have a mesh to those given. Waits for
// the device.
void pme_configure(Pme *pme, const System *system);

// Queues spread, transform, solve, transform back and gather. The home slots must be whole clusters and hold all atoms
// of the system, with positions taken from the centre of the cell. Uses only xq, force, cell and sums, and with LJ-PME
// id and kind.
void pme_forces(Pme *pme, const Atoms *atoms, bool energies);
