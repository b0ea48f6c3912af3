// How a run divides its work between the ranks. It is made once, because the ranks' roles cannot change.
//
// A rank's *position* counts the domains first, as plan/layout.h numbers them, then the PME ranks, and last the idle
// ones. The *mesh ranks* are the PME ranks, or the domains if there are none. plan/order.h gives positions to ranks.
#pragma once

#include "core/kernels/mesh_box.h"
#include "core/places.h"

// In the order of the words of -ddorder and of -fft.
typedef enum { ORDER_INTERLEAVE, ORDER_PME_LAST, ORDER_CARTESIAN } RankOrder;
typedef enum { FFT_AUTO, FFT_SLABS, FFT_PENCILS } FftShape;

typedef struct {
    int domains[3];
    int domain_ranks, mesh_ranks, idle_ranks; // mesh_ranks counts those that do only PME
    // The mesh ranks that hold atoms, each those of a box of domains. Where the user's numbers allow no grid that
    // divides the domains', the boxes are unequal, and the last ranks may have none.
    int mesh_grid[3];
    int fft_ranks[2]; // the first mesh ranks, as a grid whose second side runs fastest. It is 1 for slabs
    RankOrder order;
} Division;

static inline int division_ranks(const Division *division)
{
    return division->domain_ranks + division->mesh_ranks + division->idle_ranks;
}

Role division_role(const Division *division, int position);

// The number among the mesh ranks of the one that has a domain's atoms.
int division_mesh_rank(const Division *division, int domain);

// The domains whose atoms a mesh rank has, as a box of their grid. It may be empty.
MeshBox division_domains_of(const Division *division, int mesh_rank);

// The three ways in which the ranks that transform cut up the grid. Each has whole lines along one axis.
typedef enum {
    LINES_ALONG_Z, // of the real grid, cut along x and y
    LINES_ALONG_Y, // of the spectrum, whose z ends at half the grid's; cut along x and z
    LINES_ALONG_X  // likewise, cut along y and z
} PencilAxis;

// A mesh rank's part of a grid of that size, which is empty if the rank does not transform.
MeshBox division_pencil(const int fft_ranks[2], const int size[3], int mesh_rank, PencilAxis axis);
