// A node as hwloc sees it, and the binding of this process's threads.
//
// A *CPU* is a hardware thread. Sets hold CPUs by their position in the topology, in which those of a core, a cache or
// a socket are neighbours. All ranks of a node see the same positions, whatever a batch system confines them to.
#pragma once

#include "core/places.h"

typedef struct {
    int number;     // the operating system's
    int core, numa; // cores are counted from 0, and NUMA nodes as the operating system does
} CpuPlace;

typedef struct {
    struct hwloc_topology *hwloc;
    char processor[64]; // the model; may be empty
    int count;
    CpuPlace cpu[CPU_SETSIZE];
    // The job's part of the node, which is all of it unless a batch system or a container says otherwise.
    CpuSet granted; // by the control group
    int slots;      // by the batch system's variables, which give only a number of CPUs
} Topology;

// Finding the PCI devices takes longer.
Topology *topology_load(bool with_devices);
void topology_destroy(Topology *topology);

// The CPUs nearest to a PCI device. False, with all of them, if some are nearer than others but it is not known which.
bool topology_near(const Topology *topology, const char *pci, CpuSet *near);

// Fills in the processor, the size of the job's part of the node, and the cores and NUMA nodes of its CPUs.
void topology_describe(const Topology *topology, RankPlace *place);

// The CPUs that the launcher gave this process, or OpenMP's places if it binds threads. Undoes topology_pin.
CpuSet topology_binding(const Topology *topology);

// Binds the calling thread to `cpus`, and each other thread of an OpenMP team to one of them. Other threads that exist
// keep their binding.
bool topology_pin(const CpuSet *cpus, int team);
