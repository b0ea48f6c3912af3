// Gives atoms their slots: clusters of eight that are about as wide as they are high.
#pragma once

#include "nbnxm/pair_tables.h"

typedef struct Grid Grid;

// Works on `stream`.
Grid *grid_create(Device *device, Stream *stream, const System *system, const PairTables *tables);
void grid_destroy(Grid *grid);

// Replaces the atoms by those of the batch, with zero forces. The arrays of `atoms` grow as needed. Blocks.
void grid_sort(Grid *grid, const AtomBatch *batch, Atoms *atoms);

// Of the latest sort. A zone without atoms has no columns.
const GridZone *grid_zones(const Grid *grid);
GridArrays grid_arrays(const Grid *grid);
