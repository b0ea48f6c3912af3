// The parts of the reference. Each adds to the energies, virial and forces of an evaluation.
#pragma once

#include "reference/reference.h"

typedef struct {
    const System *system;
    int atoms;
    const double (*x)[3];
    const AtomKind **kind; // of each atom
    double coulomb_factor; // 1/(4 pi epsilon)
    double beta;           // Ewald's splitting parameter, with PME
    double lj_beta;        // the same for dispersion, with LJ-PME

    Energies energies;
    double (*forces)[3];
} Evaluation;

// The shortest image of x[i] - x[j], in a cell of any shape. Returns false if that is no shorter than `limit`.
bool reference_separation(const Evaluation *evaluation, int i, int j, double limit, double separation[3]);

// Adds a force on an atom at `position`, which is measured from any point that the whole interaction shares.
void reference_add_force(Evaluation *evaluation, int atom, const double position[3], const double force[3]);

// For the molecule whose first atom is `first`: its listed terms, and its atoms' pairs with every later atom.
void reference_add_listed(Evaluation *evaluation, const MoleculeType *type, int first);
void reference_add_pairs(Evaluation *evaluation, const MoleculeType *type, int first);

// The c6 that the waves give to a pair of types; 0 without LJ-PME.
double reference_wave_c6(const System *system, int s, int t);

// The reciprocal-space parts of Ewald's sums, for Coulomb and for dispersion.
void reference_add_waves(Evaluation *evaluation);

// Once all forces are there: moves those on a molecule's virtual sites to the atoms that they are built from.
void reference_pass_site_forces(Evaluation *evaluation, const MoleculeType *molecule, int first);
