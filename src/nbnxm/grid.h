// Gives atoms their slots: clusters of eight that are about as wide as they are high.
#pragma once

#include "nbnxm/pair_tables.h"

typedef struct Grid Grid;

// Works on `stream`.
Grid *grid_create(Device *device, Stream *stream);
void grid_destroy(Grid *grid);

// Sets what later sorts go by.
void grid_configure(Grid *grid, const System *system, const PairTables *tables);

// Replaces the atoms by the unsorted ones, with zero forces, and lists their periodic shifts. The arrays of `atoms`
// grow as needed. Blocks.
void grid_sort(Grid *grid, const UnsortedAtoms *unsorted, const Box *box, double list_radius, Atoms *atoms);

// Of the latest sort, with the number of its periodic shifts.
GridArrays grid_arrays(const Grid *grid, int *shift_count);
