#include "node/topology.h"

#include <hwloc.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"

static hwloc_bitmap_t before_pinning; // NULL unless this process is pinned

static CpuPlace place_of(hwloc_topology_t hwloc, hwloc_obj_t cpu)
{
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_CORE, cpu);
    return (CpuPlace){(int)cpu->os_index, (int)(core ? core : cpu)->logical_index, hwloc_bitmap_first(cpu->nodeset)};
}

static CpuSet positions_of(const Topology *topology, hwloc_const_bitmap_t numbers)
{
    CpuSet set;
    CPU_ZERO(&set);
    for (int c = 0; c < topology->count; c++)
        if (hwloc_bitmap_isset(numbers, topology->cpu[c].number))
            CPU_SET(c, &set);
    return set;
}

// A batch system may give a job part of a node without confining it to that part.
static int count_slots(int cpus)
{
    // Of Slurm, PBS, Torque, LSF and Grid Engine. The last two count over all nodes, and so tell only of small jobs.
    static const char *const names[] = {"SLURM_CPUS_ON_NODE", "NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC", "NSLOTS"};
    for (int n = 0; n < LENGTH(names); n++) {
        const char *text = getenv(names[n]);
        const long slots = text ? strtol(text, NULL, 10) : 0;
        cpus = slots > 0 && slots < cpus ? (int)slots : cpus;
    }
    return cpus;
}

Topology *topology_load(bool with_devices)
{
    Topology *topology = NEW(Topology, 1);
    if (hwloc_topology_init(&topology->hwloc) ||
        hwloc_topology_set_flags(topology->hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) ||
        hwloc_topology_set_type_filter(topology->hwloc, HWLOC_OBJ_PCI_DEVICE,
                                       with_devices ? HWLOC_TYPE_FILTER_KEEP_ALL : HWLOC_TYPE_FILTER_KEEP_NONE) ||
        hwloc_topology_load(topology->hwloc))
        error_abort("hwloc cannot describe this node");
    hwloc_obj_t cpu = NULL;
    while (topology->count < CPU_SETSIZE && (cpu = hwloc_get_next_obj_by_type(topology->hwloc, HWLOC_OBJ_PU, cpu)))
        topology->cpu[topology->count++] = place_of(topology->hwloc, cpu);
    topology->granted = positions_of(topology, hwloc_topology_get_allowed_cpuset(topology->hwloc));
    topology->slots = count_slots(topology->count);
    hwloc_obj_t package = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    snprintf(topology->processor, sizeof topology->processor, "%s", model ? model : "");
    return topology;
}

void topology_destroy(Topology *topology)
{
    hwloc_topology_destroy(topology->hwloc);
    free(topology);
}

// hwloc hangs a device on the whole machine if the firmware does not say where it is.
bool topology_near(const Topology *topology, const char *pci, CpuSet *near)
{
    hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology->hwloc, pci);
    if (device) {
        *near = positions_of(topology, hwloc_get_non_io_ancestor_obj(topology->hwloc, device)->cpuset);
        if (CPU_COUNT(near) > 0 && CPU_COUNT(near) < topology->count)
            return true;
    }
    *near = positions_of(topology, hwloc_topology_get_topology_cpuset(topology->hwloc));
    return topology->cpu[0].numa == topology->cpu[topology->count - 1].numa;
}

// Writes 0-3,8, and ends with dots if the text is too short.
static void write_list(const Topology *topology, const CpuSet *cpus, bool numa, char *text, size_t size)
{
    hwloc_bitmap_t numbers = hwloc_bitmap_alloc();
    for (int c = 0; c < topology->count; c++)
        if (CPU_ISSET(c, cpus))
            hwloc_bitmap_set(numbers, numa ? topology->cpu[c].numa : topology->cpu[c].number);
    if ((size_t)hwloc_bitmap_list_snprintf(text, size, numbers) >= size)
        memcpy(text + size - 4, "...", 4);
    hwloc_bitmap_free(numbers);
}

void topology_describe(const Topology *topology, RankPlace *place)
{
    write_list(topology, &place->cpus, false, place->cores, sizeof place->cores);
    write_list(topology, &place->cpus, true, place->numa, sizeof place->numa);
    memcpy(place->processor, topology->processor, sizeof place->processor);
    CpuSet cores;
    CPU_ZERO(&cores);
    for (int c = 0; c < topology->count; c++)
        if (CPU_ISSET(c, &topology->granted))
            CPU_SET(topology->cpu[c].core, &cores);
    place->node_cores = CPU_COUNT(&cores);
    place->node_cpus = CPU_COUNT(&topology->granted);
}

// OpenMP has by now bound the main thread to its first place, which hides what the launcher gave.
static void add_openmp_places(hwloc_bitmap_t numbers)
{
    for (int place = 0; place < omp_get_num_places(); place++) {
        int *ids = NEW(int, omp_get_place_num_procs(place));
        omp_get_place_proc_ids(place, ids);
        for (int n = 0; n < omp_get_place_num_procs(place); n++)
            hwloc_bitmap_set(numbers, ids[n]);
        free(ids);
    }
}

CpuSet topology_binding(const Topology *topology)
{
    if (before_pinning)
        hwloc_set_cpubind(topology->hwloc, before_pinning, HWLOC_CPUBIND_PROCESS);
    hwloc_bitmap_free(before_pinning);
    before_pinning = NULL;

    hwloc_bitmap_t numbers = hwloc_bitmap_alloc();
    if (omp_get_proc_bind() != omp_proc_bind_false)
        add_openmp_places(numbers);
    if (hwloc_bitmap_iszero(numbers))
        hwloc_get_cpubind(topology->hwloc, numbers, HWLOC_CPUBIND_PROCESS);
    const CpuSet binding = positions_of(topology, numbers);
    hwloc_bitmap_free(numbers);
    if (CPU_COUNT(&binding) == 0)
        error_abort("hwloc cannot tell which cores this rank may use");
    return binding;
}

// Binds the calling thread to `count` CPUs of the set, from its `first` on, going round if need be.
static bool bind_thread(const Topology *topology, const CpuSet *cpus, int first, int count)
{
    hwloc_bitmap_t numbers = hwloc_bitmap_alloc();
    first %= CPU_COUNT(cpus);
    for (int c = 0, n = 0; c < topology->count; c++)
        if (CPU_ISSET(c, cpus) && n++ >= first && n <= first + count)
            hwloc_bitmap_set(numbers, topology->cpu[c].number);
    const bool bound = hwloc_set_cpubind(topology->hwloc, numbers, HWLOC_CPUBIND_THREAD) == 0;
    hwloc_bitmap_free(numbers);
    return bound;
}

// A new thread inherits its maker's binding. So the main thread, having moved to the one CPU that the team leaves it,
// gets the whole set: the threads that a library starts later would otherwise all share its CPU.
bool topology_pin(const CpuSet *cpus, int team)
{
    Topology *topology = topology_load(false);
    if (!before_pinning) {
        before_pinning = hwloc_bitmap_alloc();
        hwloc_get_cpubind(topology->hwloc, before_pinning, HWLOC_CPUBIND_PROCESS);
    }
    bool bound = true;
#pragma omp parallel num_threads(team) reduction(&& : bound)
    bound = bind_thread(topology, cpus, omp_get_thread_num(), 1);
    bound = bound && bind_thread(topology, cpus, 0, CPU_SETSIZE);
    topology_destroy(topology);
    return bound;
}
