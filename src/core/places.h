// Where each rank runs, and in what role. It is plain data: node/placement.h fills it, and plans and reports read it.
#pragma once

#include <sched.h>
#include <stdbool.h>

typedef enum { ROLE_DOMAIN, ROLE_MESH, ROLE_IDLE } Role;

// Hardware threads, by their positions in the topology of node/topology.h.
typedef cpu_set_t CpuSet;

typedef enum { PINNED, UNPINNED_BY_FLAG, UNPINNED_FOR_OPENMP, UNPINNED_SMALL_JOB, UNPINNED_CROWDED } Pinning;

typedef enum {
    WARNING_OVERLAP,
    WARNING_FAR_GPU,
    WARNING_IDLE_GPU,
    WARNING_NO_MPS,
    WARNING_IDLE_CORES,
    WARNING_COUNT
} PlaceWarning;

enum { GPU_ID_SIZE = 64 };

typedef struct {
    char host[64], backend[16], device[128];
    char pci[16], processor[64]; // either may be empty
    char gpu_id[GPU_ID_SIZE];    // tells its GPU from the host's others (node/gpu_identity.h); empty without one
    char driver[64];             // as in DeviceInfo
    char cores[96], numa[32];    // `cpus` and their NUMA nodes by the operating system's numbers, as in 0-7,16-23
    Role role;
    int device_index, threads;
    int node_cores, node_cpus; // that the job has on its node
    bool gpu;
    bool part_of_card;     // the job sees another GPU at its GPU's address, as with MIG slices
    bool uses_team;        // it computes on all of its threads
    bool locality_unknown; // of its GPU, which was then chosen without regard to distance
    Pinning pinning;
    unsigned warnings; // a bit for each PlaceWarning
    CpuSet cpus;       // those that the launcher allows, unless it is PINNED
} RankPlace;

// The shortest name of its GPU on its host, for people. It is empty if the address is not known.
static inline const char *place_gpu_name(const RankPlace *place)
{
    return place->part_of_card ? place->gpu_id : place->pci;
}
