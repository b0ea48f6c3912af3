// Which rank does what, on which device, and on which cores.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"
#include "core/choices.h"
#include "core/places.h"

// The options that bear on it.
typedef struct {
    const Backend *backend;     // NULL: the best that fits the targets
    Target pair_target;         // -nb, which takes the listed forces and the update with it
    Target mesh_target;         // -pme
    bool host_works;            // a rank with a device computes on its host's threads too, and may have the mesh there
    const char *gpu_ids;        // -gpu_id: the GPUs that a node's ranks share out, as "01" or "0,1"; or NULL
    const char *gpu_tasks;      // -gputasks: the GPU of each of a node's ranks that needs one; or NULL
    const char *gpu_variable;   // that stands for one of those two flags; or NULL
    int threads;                // per rank; 0: OMP_NUM_THREADS, or else a share of the cores
    int total_threads;          // -nt: of all ranks, which limits those of each; 0: no limit
    int mesh_ranks;             // -npme; -1: chosen
    Choice pin;                 // -pin
    int pin_offset, pin_stride; // -pinoffset and -pinstride; 0: chosen
    const Role *role;           // this rank's, if a plan has chosen it; NULL: the last `mesh_ranks` do PME
    const Comm *job;            // all ranks that share out the cores and GPUs; NULL: those of this run
} PlacementRequest;

// Fills `places` for every rank of `world`. Opens no device. Collective over the
// options' whole job, but a failure concerns `world` alone.
bool placement_choose(const PlacementRequest *options, const Comm *world, bool has_mesh, RankPlace *places,
                      Error *error);

// Whether a domain on this rank would be on a GPU. Not collective.
bool placement_has_gpu(const PlacementRequest *options);
// Likewise, whether it would be on any back end but the CPU's.
bool placement_has_device(const PlacementRequest *options);

// For the time before MPI starts. If this rank is to use CUDA or HIP and has a choice of only one GPU, opens that GPU,
// which some MPI libraries need in order to take its memory. Otherwise, or if that fails, returns NULL.
Device *placement_open_early(const PlacementRequest *options);

// About how many threads this rank would get on a node with so many ranks. Not collective.
int placement_guess_threads(const PlacementRequest *options, int node_ranks);

// Opens the device of this rank's place, and pins its threads. `named` is the request's back end.
Device *placement_open(const RankPlace *place, const Backend *named, Error *error);

// For the log and the result: how threads are bound and why, in words; and a stable key.
const char *placement_pinning_text(Pinning pinning);
const char *placement_warning_name(PlaceWarning warning);
