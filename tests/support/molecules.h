// The force field and the molecules from which support/systems.h builds.
#pragma once

#include "support/systems.h"

typedef enum {
    MOLECULE_CHAIN,
    MOLECULE_METHANE,
    MOLECULE_HYDROXIDE,
    MOLECULE_CATION,
    MOLECULE_ARGON,
    MOLECULE_WATER,
    MOLECULE_COUNT
} Molecule;

enum { MAX_MOLECULE_ATOMS = 80 };

// Fills the pair table and the interaction parameters.
void molecules_set_force_field(System *system, PairTable table);

// Appends a molecule type and its kinds.
void molecules_add_type(System *system, Molecule molecule, bool far_exclusions);

// A random conformation, randomly turned, with an atom that is not a hydrogen at the origin.
void molecules_draw(Molecule molecule, uint64_t *random, double (*x)[3]);
