// The atoms in cluster order, for the cluster-pair kernel, and their way from the order of the slots and back.
#pragma once

#include "comm/mirror.h"
#include "core/system.h"
#include "nbnxm/cluster_grid.h"

// By place, but for `place`, which is by slot. The host's arrays are pinned, and it has no positions or shifts.
typedef struct {
    Float4 *xq, *shifts;
    Float2 *lj;
    float *force;
    int *id, *slot, *place;
    Kernel *sum;
} ClusterSide;

typedef struct {
    int slot, place;
} AtomHome;

typedef struct {
    Mirror *mirror;
    ClusterGrid grid;
    ClusterSide host, gpu;
    AtomHome *homes; // by record
    int shift_count;
    Kernel *reorder;
    CopyTimer *download;
} ClusterAtoms;

ClusterAtoms *cluster_atoms_create(Mirror *mirror);
void cluster_atoms_destroy(ClusterAtoms *atoms);

// Replaces the host's atoms of the mirror by the unsorted ones, and finds their clusters and their periodic shifts. A
// single domain has its atoms in the input's order, and one of several in that of its clusters, without their fillers.
// `unsorted` and `topology` are in the host's memory, and the GPU must be idle.
void cluster_atoms_sort(ClusterAtoms *atoms, const UnsortedAtoms *unsorted, const System *system,
                        const PairAtom *topology, const Box *box, double list_radius);

// After a sort: queues the upload of all but the positions, and clears the forces.
void cluster_atoms_upload(ClusterAtoms *atoms, Stream *stream);

// Queues the kernel that copies positions from the GPU's slots to its clusters. The home atoms bring the shifts.
void cluster_atoms_take_positions(const ClusterAtoms *atoms, Stream *stream, AtomPart part);

// The same for all atoms, outside a step. If the state is on the host, it goes to the GPU first.
void cluster_atoms_follow_state(const ClusterAtoms *atoms, Stream *stream);

// Those of the home atoms.
void cluster_atoms_download_forces(const ClusterAtoms *atoms, Stream *stream);

// Adds one side's cluster forces to the forces of its slots, and perhaps those that have arrived there too. `stream`
// is one of that side's.
void cluster_atoms_add_forces(const ClusterAtoms *atoms, const MirrorSide *side, Stream *stream, AtomPart part,
                              bool arrived);

void cluster_atoms_clear_forces(const ClusterAtoms *atoms, Stream *stream);
