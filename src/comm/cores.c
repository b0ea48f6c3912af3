#include "comm/cores.h"

#include <hwloc.h>

#include "core/memory.h"

// For each core of the node, 1 if this process may run on it and 0 if not. The caller frees the array.
static double *bound_cores(int *count)
{
    // A batch system may confine each rank to its own cores, yet all ranks must number the cores alike.
    hwloc_topology_t topology = NULL;
    hwloc_bitmap_t binding = hwloc_bitmap_alloc();
    if (hwloc_topology_init(&topology) || hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) ||
        hwloc_topology_load(topology) || hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS))
        error_abort("hwloc cannot tell which cores this rank may use");

    const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    *count = (int)hwloc_get_nbobjs_by_depth(topology, depth);
    double *bound = NEW(double, *count);
    for (int c = 0; c < *count; c++)
        bound[c] = hwloc_bitmap_intersects(binding, hwloc_get_obj_by_depth(topology, depth, c)->cpuset);
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
    return bound;
}

int cores_share(const Comm *node, bool works)
{
    int count = 0;
    double *mine = bound_cores(&count), *users = NEW(double, count);
    for (int c = 0; c < count; c++)
        users[c] = works ? mine[c] : 0;
    comm_sum(node, users, count);

    double share = 1e-6; // so that three thirds make a whole
    for (int c = 0; works && c < count; c++)
        if (mine[c] > 0)
            share += 1 / users[c];
    free(mine);
    free(users);
    return share < 1 ? 1 : (int)share;
}
