// Frames in GROMACS's formats. Arrays hold every atom of the system, by id. The caller opens the file, and learns of a
// failed write from ferror and fclose.
#pragma once

#include <stdio.h>

#include "core/system.h"

enum { OUTPUT_FORCES_MAX_ATOMS = INT32_MAX / 12 }; // a frame gives the bytes of an array in 32 bits

// One single-precision .trr frame of the system's first step, with its starting positions and these forces.
void output_write_forces(FILE *file, const System *system, float (*forces)[3]);

// A .gro configuration in the cell `box`. It moves atoms of `x` by cell vectors so that molecules are whole.
void output_write_configuration(FILE *file, const System *system, const Box *box, float (*x)[3], float (*v)[3]);
