// Frames in GROMACS's formats. They are written one tile after another, and an array holds a vector for each atom of a
// tile. The caller opens the file, and learns of a failed write from ferror and fclose.
#pragma once

#include <stdio.h>

#include "io/whole.h"

enum { OUTPUT_FORCES_MAX_ATOMS = INT32_MAX / 12 }; // a frame gives the bytes of an array in 32 bits

// One single-precision .trr frame of the system's first step, with its starting positions and the forces that follow.
void output_begin_forces(FILE *file, const System *system);
void output_add_forces(FILE *file, const System *system, float (*forces)[3]);

// A .gro configuration that is being written.
typedef struct {
    FILE *file;
    const System *system;
    Box box;
    AtomLink *links;
    int atoms, residues; // so far
} Configuration;

// Adding a tile moves atoms of `x` by vectors of the cell `box`, so that molecules are whole.
Configuration output_begin_configuration(FILE *file, const System *system, const Box *box);
void output_add_atoms(Configuration *configuration, float (*x)[3], float (*v)[3]);
void output_end_configuration(Configuration *configuration);
