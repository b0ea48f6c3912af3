// A mesh that a GPU spreads and gathers, and that its host transforms and solves. Each has a Pme of the same system,
// on one rank, and the grid passes between them through `grid`, which is pinned. The GPU's is from pme_create_straight.
#pragma once

#include "pme/pme.h"

// Queues the grid's download, after pme_until_spread.
void pme_mixed_download(Pme *gpu, float *grid);

// Waits for the grid, and queues the gather once the host has done its part, for each pass. Of `host_atoms`, it uses
// only the cell and the sums.
void pme_mixed_finish(Pme *gpu, Pme *host, const Atoms *host_atoms, float *grid, bool energies);
