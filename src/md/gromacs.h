// A rank of the gromacs workload, which divides its work between its host and a GPU as GROMACS does. Only the files
// gromacs_*.c see this.
//
// The rank's own device, atoms and streams are those of the side that makes the update. So the halo, the PME rank's
// traffic, the virtual sites, the couplings and the checks work there, as they do in the peak workload. The other side
// has a copy of the atoms (comm/mirror.h). The domain and the search are always the host's.
#pragma once

#include "md/rank.h"
#include "nbnxm/cluster_pairs.h"

struct GromacsRank {
    Mirror *mirror;
    ClusterPairs *pairs; // NULL on a PME rank

    // The GPU's. Those that the rank has no use for are NULL, and with -overlap no the others are all `local`.
    Streams streams;
    Stream *copies;   // for the host's forces, and for the halo's positions that it needs
    Stream *lists[2]; // by locality
    Event *reordered, *halo_arrived, *host_done, *summed;

    // The halo of a step, in its pulses. The rank's own exchange for the whole of it serves only the checks.
    int pulse_count, pulses_made;
    Exchange **pulses;

    Listed *gpu_listed, *host_listed; // NULL without terms
    Pme *gpu_mesh, *host_mesh;        // one is the rank's own, or neither; both if the host makes the GPU's FFTs
    float *mesh_grid;                 // pinned, for that case
    Transport *mesh_routes;           // of a mesh that the domains share on the side with the copy
    bool host_works;                  // on listed terms, a mesh or its FFTs, for this domain
    bool host_has_forces;             // for the GPU's sum: its own, or those that other ranks have sent it
};

// gromacs_search.c
bool gromacs_sort_and_search(Simulation *s, Error *error);
bool gromacs_assign_listed(Simulation *s, Error *error);

// gromacs_step.c
Schedule *gromacs_choose_schedule(const Simulation *s);
bool gromacs_replays(const Simulation *s, StepWork work);
