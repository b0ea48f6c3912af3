// What the kernels should compute, done slowly and plainly in double precision. It shares no physics code with the
// kernels, so that a mistake in one does not hide in the other.
#pragma once

#include "core/energies.h"
#include "core/system.h"

// Puts each virtual site in its place, beside its first constructing atom.
void reference_place_sites(const System *system, double (*x)[3]);
