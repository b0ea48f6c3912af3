// The sensors that belong to a node as a whole. All are files.
#include <stdio.h>

#include "node/sensors.h"

// ---- RAPL, of Intel's and AMD's processors ----

// Zones of other names, such as the cores or the platform, overlap with the packages.
static bool find_rapl(const MeterSite *site, const char *name, SensorSet *set, Error *error)
{
    char **names = paths_matching("%s/class/powercap/intel-rapl:*/name", site->sources.sysfs);
    bool ok = true;
    for (char **path = names; ok && *path; path++)
        if (file_starts_with(*path, name)) {
            Sensor sensor = sensor_beside(*path, "energy_uj", 1e-6);
            ok = file_number(sensor_beside(*path, "max_energy_range_uj", 0).name, &sensor.range, error) &&
                 sensors_add(set, sensor, error);
        }
    paths_free(names);
    return ok && set->count > 0;
}

bool find_rapl_packages(const MeterSite *site, SensorSet *set, Error *error)
{
    error_set(error, STATUS_FAILED, "%s/class/powercap has no RAPL package", site->sources.sysfs);
    return find_rapl(site, "package-", set, error);
}

bool find_rapl_memory(const MeterSite *site, SensorSet *set, Error *error)
{
    return find_rapl(site, "dram", set, error);
}

// ---- NVIDIA's Grace ----

// Its other ACPI power meters are for single rails, and for the module with its GPU.
bool find_grace(const MeterSite *site, SensorSet *set, Error *error)
{
    char **labels = paths_matching("%s/class/hwmon/hwmon*/device/power1_oem_info", site->sources.sysfs);
    bool ok = true;
    for (char **path = labels; ok && *path; path++)
        if (file_starts_with(*path, "Grace Power Socket")) {
            Sensor sensor = sensor_beside(*path, "power1_average", 1e-6);
            sensor.power = true;
            ok = sensors_add(set, sensor, error);
        }
    paths_free(labels);
    return ok && set->count > 0;
}

// ---- HPE Cray ----

// A file holds joules and a time, as in "81234567 J 1700000000000000 us".
static bool find_cray(const MeterSite *site, const char *pattern, SensorSet *set, Error *error)
{
    char **paths = paths_matching("%s/cray/pm_counters/%s", site->sources.sysfs, pattern);
    bool ok = *paths;
    for (char **path = paths; ok && *path; path++) {
        Sensor sensor = {.unit = 1};
        snprintf(sensor.name, sizeof sensor.name, "%s", *path);
        ok = sensors_add(set, sensor, error);
    }
    paths_free(paths);
    return ok;
}

// The files do not say which card is which, so all count.
bool find_cray_accelerators(const MeterSite *site, SensorSet *set, Error *error)
{
    const bool ok = find_cray(site, "accel[0-9]*_energy", set, error);
    set->covers = set->count > site->node_cards ? COVERS_IDLE_GPUS : 0;
    return ok;
}

bool find_cray_processors(const MeterSite *site, SensorSet *set, Error *error)
{
    return find_cray(site, "cpu_energy", set, error);
}

bool find_cray_memory(const MeterSite *site, SensorSet *set, Error *error)
{
    return find_cray(site, "memory_energy", set, error);
}

bool find_cray_node(const MeterSite *site, SensorSet *set, Error *error)
{
    return find_cray(site, "energy", set, error);
}
