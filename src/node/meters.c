#include "node/meters.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "core/memory.h"

// The calls of NVIDIA's Management Library. Each int is a status, and 0 is success.
typedef struct {
    int (*init)(void);
    int (*shutdown)(void);
    int (*find)(const char *pci, void **gpu);
    int (*energy)(void *gpu, unsigned long long *millijoules);
    const char *(*explain)(int status);
} Nvml;

typedef struct {
    char folder[256];
    double range, last; // microjoules; the counter goes from `range` back to 0
    double used;
} Package;

struct Meters {
    const Comm *comm;
    Error gpu_fault, package_fault; // the status is STATUS_OK if there is none

    Nvml nvml;
    bool nvml_started;
    void *gpu; // NULL unless this rank reads one
    unsigned long long gpu_start;

    int package_count;
    Package *packages;
};

// ---- NVML ----

static bool nvml_succeeds(Meters *meters, int status)
{
    return status == 0 ||
           error_set(&meters->gpu_fault, STATUS_FAILED, "NVML cannot read a GPU: %s", meters->nvml.explain(status));
}

static bool load_symbol(void *library, const char *name, void *member)
{
    void *address = dlsym(library, name);
    memcpy(member, (const void *)&address, sizeof address);
    return address;
}

static void open_gpu(Meters *meters, const char *path, const char *pci)
{
    Nvml *nvml = &meters->nvml;
    void *library = dlopen(path, RTLD_LAZY);
    if (!library || !load_symbol(library, "nvmlInit_v2", (void *)&nvml->init) ||
        !load_symbol(library, "nvmlShutdown", (void *)&nvml->shutdown) ||
        !load_symbol(library, "nvmlDeviceGetHandleByPciBusId_v2", (void *)&nvml->find) ||
        !load_symbol(library, "nvmlDeviceGetTotalEnergyConsumption", (void *)&nvml->energy) ||
        !load_symbol(library, "nvmlErrorString", (void *)&nvml->explain)) {
        error_set(&meters->gpu_fault, STATUS_FAILED, "NVML cannot be loaded: %s", dlerror());
        return;
    }
    meters->nvml_started = nvml_succeeds(meters, nvml->init());
    if (meters->nvml_started && !nvml_succeeds(meters, nvml->find(pci, &meters->gpu)))
        meters->gpu = NULL;
}

// ---- RAPL ----

// Reads the first line of a zone's file.
static bool read_zone(Meters *meters, const char *folder, const char *name, char text[64])
{
    char path[512];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    errno = 0;
    FILE *file = fopen(path, "r");
    const bool ok = file && fgets(text, 64, file);
    if (!ok)
        error_set(&meters->package_fault, STATUS_FAILED, "cannot read %s: %s", path,
                  errno ? strerror(errno) : "it is empty");
    if (file)
        fclose(file);
    return ok;
}

static double read_number(Meters *meters, const char *folder, const char *name)
{
    char text[64];
    return read_zone(meters, folder, name, text) ? strtod(text, NULL) : 0;
}

// Other zones, such as the cores or the whole platform, overlap with the packages.
static void find_packages(Meters *meters, const char *powercap)
{
    char pattern[512], name[64];
    snprintf(pattern, sizeof pattern, "%s/intel-rapl:*", powercap); // AMD's have this name too
    glob_t zones = {0};
    glob(pattern, 0, NULL, &zones);
    meters->packages = NEW(Package, zones.gl_pathc);
    for (size_t z = 0; z < zones.gl_pathc; z++) {
        const char *folder = zones.gl_pathv[z];
        if (!read_zone(meters, folder, "name", name) || strncmp(name, "package-", strlen("package-")) != 0)
            continue;
        Package *package = &meters->packages[meters->package_count++];
        snprintf(package->folder, sizeof package->folder, "%s", folder);
        package->range = read_number(meters, folder, "max_energy_range_uj");
    }
    globfree(&zones);
    if (meters->package_count == 0 && meters->package_fault.status == STATUS_OK)
        error_set(&meters->package_fault, STATUS_FAILED, "%s has no RAPL package", powercap);
}

// ---- Both ----

Meters *meters_create(const Comm *comm, const DeviceInfo *device, MeterSources sources)
{
    Meters *meters = NEW(Meters, 1);
    meters->comm = comm;
    Comm *node = comm_node(comm);
    char(*addresses)[sizeof device->pci] = memory_allocate(comm_size(node), sizeof *addresses);
    comm_share(node, device->pci, addresses, sizeof *addresses);
    int first_user = 0;
    while (strcmp(addresses[first_user], device->pci) != 0)
        first_user++;
    if (device->gpu && !*device->pci)
        error_set(&meters->gpu_fault, STATUS_FAILED, "the PCI address of %s is not known", device->name);
    else if (device->gpu && first_user == comm_rank(node))
        open_gpu(meters, sources.nvml, device->pci);
    if (comm_rank(node) == 0)
        find_packages(meters, sources.powercap);
    free(addresses);
    comm_destroy(node);
    return meters;
}

void meters_destroy(Meters *meters)
{
    if (!meters)
        return;
    if (meters->nvml_started)
        meters->nvml.shutdown();
    free(meters->packages);
    free(meters);
}

void meters_poll(Meters *meters)
{
    for (Package *package = meters->packages; package < meters->packages + meters->package_count; package++) {
        const double now = read_number(meters, package->folder, "energy_uj");
        package->used += now - package->last + (now < package->last ? package->range : 0);
        package->last = now;
    }
}

void meters_start(Meters *meters)
{
    if (meters->gpu)
        nvml_succeeds(meters, meters->nvml.energy(meters->gpu, &meters->gpu_start));
    meters_poll(meters);
    for (int p = 0; p < meters->package_count; p++)
        meters->packages[p].used = 0;
}

static EnergyUse sum_over_ranks(const Comm *comm, int meters, double joules, Error *fault)
{
    EnergyUse use = {0};
    double sums[2] = {meters, joules};
    comm_sum(comm, sums, 2);
    if (!comm_agree(comm, fault->status == STATUS_OK, fault))
        snprintf(use.why_not, sizeof use.why_not, "%.*s", (int)sizeof use.why_not - 1, fault->message);
    else if (sums[0] == 0)
        snprintf(use.why_not, sizeof use.why_not, "the run uses none");
    else
        use = (EnergyUse){.meters = (int)sums[0], .joules = sums[1]};
    return use;
}

static void require_advance(Error *fault, bool advanced)
{
    if (!advanced && fault->status == STATUS_OK)
        error_set(fault, STATUS_FAILED, "a counter did not advance in the timed window");
}

void meters_stop(Meters *meters, EnergyUse *gpus, EnergyUse *packages)
{
    unsigned long long millijoules = 0;
    if (meters->gpu && nvml_succeeds(meters, meters->nvml.energy(meters->gpu, &millijoules)))
        require_advance(&meters->gpu_fault, millijoules > meters->gpu_start);
    meters_poll(meters);
    double microjoules = 0;
    for (int p = 0; p < meters->package_count; p++) {
        microjoules += meters->packages[p].used;
        require_advance(&meters->package_fault, meters->packages[p].used > 0);
    }
    *gpus = sum_over_ranks(meters->comm, meters->gpu != NULL, 1e-3 * (double)(millijoules - meters->gpu_start),
                           &meters->gpu_fault);
    *packages = sum_over_ranks(meters->comm, meters->package_count, 1e-6 * microjoules, &meters->package_fault);
}
