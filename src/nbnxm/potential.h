// A system's pair potential, in the form that nbnxm/kernels/pair_potential.h evaluates.
#pragma once

#include "core/choices.h"
#include "core/system.h"
#include "nbnxm/kernels/pair_potential.h"

typedef struct {
    PairFlavour flavour; // without energies
    PairPotential constants;
    double coulomb_self_energy, lj_self_energy; // of all atoms, each with itself
} FittedPotential;

FittedPotential potential_of(const System *system, KernelChoices choices);

// What brings the force of r^-power/power, and its slope, to 0 at the Lennard-Jones cut-off.
ForceSwitch potential_force_switch(const Settings *settings, int power);

// The table of a tabulated flavour.
void potential_tabulate(const System *system, Float2 table[EWALD_INTERVALS]);
