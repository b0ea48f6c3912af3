// The force field and the molecules from which support/systems.h builds.
#pragma once

#include "support/systems.h"

typedef enum {
    MOLECULE_CHAIN,
    MOLECULE_RING,
    MOLECULE_TRIANGLE,
    MOLECULE_METHANE,
    MOLECULE_HYDROXIDE,
    MOLECULE_CATION,
    MOLECULE_ARGON,
    MOLECULE_WATER, // this and the rest are waters
    MOLECULE_WATER_4,
    MOLECULE_WATER_5,
    MOLECULE_COUNT
} Molecule;

enum { MAX_MOLECULE_ATOMS = 96 };

// Fills the pair table, the interaction parameters and the correction maps.
void molecules_set_force_field(System *system, PairTable table);

// Appends a molecule type and its topology atoms.
void molecules_add_type(System *system, Molecule molecule, const Recipe *recipe);

// A random conformation, randomly turned, with an atom that is not a hydrogen at the origin. Leaves out sites.
void molecules_draw(Molecule molecule, const Recipe *recipe, uint64_t *random, double (*x)[3]);
