// The smooth part of the Coulomb interaction, as the polynomials of nbnxm/kernels/pair_potential.h.
#pragma once

#include "core/system.h"
#include "nbnxm/kernels/pair_potential.h"

// Fills the Coulomb constants and polynomials of `potential`, and their degrees in `flavour`. Returns the smooth
// part's value at r = 0.
double coulomb_fit(const System *system, PairPotential *potential, PairFlavour *flavour);
