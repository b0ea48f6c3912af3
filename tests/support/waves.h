// The reciprocal-space parts of Ewald's sums, for Coulomb and for dispersion.
#pragma once

#include "reference/internal.h"

// All atoms of a system, and the sums that the parts of the reference add to.
typedef struct {
    Evaluation model;
    int atoms;
    Energies energies;
    double (*forces)[3];
} WholeEvaluation;

void reference_add_waves(WholeEvaluation *evaluation);
