// The atoms in cluster order, for the cluster-pair kernel, and their way from the state's order and back. Both ways are
// kernels that run where the state is, so with the state on the host they are followed or preceded by a copy.
#pragma once

#include "comm/mirror.h"
#include "core/system.h"
#include "nbnxm/cluster_grid.h"

// By place, but for `place`, which is by slot. The host's arrays are pinned.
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
    CopyTimer *positions[2], *forces[2]; // by AtomPart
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

// Queues what gives the GPU's clusters the state's positions. The home atoms bring the shifts, if `cell_moved`.
void cluster_atoms_take_positions(const ClusterAtoms *atoms, Stream *stream, AtomPart part, bool cell_moved);

void cluster_atoms_download_forces(const ClusterAtoms *atoms, Stream *stream, AtomPart part);

// Adds one side's cluster forces to the forces of its slots, and perhaps those that have arrived there too. `stream`
// is one of that side's.
void cluster_atoms_add_forces(const ClusterAtoms *atoms, const MirrorSide *side, Stream *stream, AtomPart part,
                              bool arrived);

void cluster_atoms_clear_forces(const ClusterAtoms *atoms, Stream *stream);
