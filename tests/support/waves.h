// The reciprocal-space parts of Ewald's sums, for Coulomb and for dispersion.
#pragma once

#include "reference/internal.h"

void reference_add_waves(Evaluation *evaluation);
