// The long-range part of the Coulomb interaction, by smooth particle-mesh Ewald on one device.
#pragma once

#include "backends/device.h"
#include "core/kernels/atoms.h"
#include "core/kernels/sums.h"
#include "core/system.h"

typedef struct Pme Pme;

// Works on `stream`.
Pme *pme_create(Device *device, Stream *stream, const System *system);
void pme_destroy(Pme *pme);

// Queues spread, transform, solve, transform back and gather. The home slots must hold all atoms of the system, with
// positions taken from the centre of the cell. Uses only xq, force, cell and sums.
void pme_forces(Pme *pme, const Atoms *atoms, bool energies);
