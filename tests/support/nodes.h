// Makes hwloc, and so topology_load, see a pretended node.
#pragma once

typedef struct {
    int bus;  // its address is 0000:BUS:00.0
    int numa; // the node that it hangs on, or -1 if the firmware does not say
} PretendedGpu;

// Each NUMA node is a package with an equal share of the cores. As in Linux, core c has the hardware threads numbered c
// and c + cores.
void pretend_node(int numas, int cores, const PretendedGpu *gpus, int gpu_count);
void pretend_no_node(void);
