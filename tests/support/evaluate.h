// The reference for a whole small system: all pairs, and Ewald's sum itself in place of the mesh.
#pragma once

#include "core/energies.h"

// Gives the terms up to TERM_POTENTIAL and the virial, with the rest 0, and fills `forces`. Both arrays hold every
// atom of every tile, by id. Positions may be any periodic image, and constraints play no part. The time grows as the
// square of the number of atoms. Virtual sites are placed anew, whatever `x` says, and are left with no force.
Energies reference_evaluate(const System *system, const double (*x)[3], double (*forces)[3]);

// Puts each virtual site in its place, beside its first constructing atom.
void reference_place_sites(const System *system, double (*x)[3]);
