// The energy meters, with a mock of NVML and a folder that stands in for Linux's. Run on 3 ranks of one node. Each has
// a folder of its own with the same contents, and all get the same results.
#include <sys/stat.h>

#include "devices/folder.h"
#include "node/meters.h"
#include "support/testing.h"

static Comm *world;
static EnergyUse gpus, packages;

static void write_file(const char *zone, const char *name, const char *text)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%s", zone, name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static void make_zone(const char *zone, const char *name, const char *microjoules)
{
    assert_int_equal(mkdir(zone, 0700), 0);
    write_file(zone, "name", name);
    write_file(zone, "max_energy_range_uj", "262000000000");
    if (microjoules)
        write_file(zone, "energy_uj", microjoules);
}

// `pci` is by rank: NULL for a CPU.
static Meters *start(const char *nvml, const char *const pci[3])
{
    const char *own = pci[comm_rank(world)];
    DeviceInfo device = {.name = "Some GPU", .gpu = own};
    snprintf(device.pci, sizeof device.pci, "%s", own ? own : "");
    Meters *meters = meters_create(world, &device, (MeterSources){nvml, "."});
    meters_start(meters);
    return meters;
}

static void stop(Meters *meters)
{
    meters_stop(meters, &gpus, &packages);
    meters_destroy(meters);
}

static void assert_unavailable(const EnergyUse *use, const char *why)
{
    assert_int_equal(use->meters, 0);
    if (!strstr(use->why_not, why))
        fail_msg("'%s' lacks '%s'", use->why_not, why);
}

static void a_shared_gpu_counts_once(void **state)
{
    (void)state;
    stop(start(MOCK_NVML, (const char *[]){"0000:10:00.0", "0000:03:00.0", "0000:10:00.0"}));
    assert_int_equal(gpus.meters, 2);
    assert_near(gpus.joules, 0x10 + 0x03, 1e-9);
    stop(start(MOCK_NVML, (const char *[]){NULL, "0000:03:00.0", "0000:03:00.0"}));
    assert_int_equal(gpus.meters, 1);
    assert_near(gpus.joules, 3, 1e-9);
}

static void one_gpu_that_cannot_be_read_spoils_the_sum(void **state)
{
    (void)state;
    stop(start(MOCK_NVML, (const char *[]){"0000:10:00.0", NULL, "0000:ff:00.0"}));
    assert_unavailable(&gpus, "Not Supported");
    stop(start(MOCK_NVML, (const char *[]){"0000:10:00.0", NULL, "0000:00:00.0"}));
    assert_unavailable(&gpus, "did not advance");
    stop(start(MOCK_NVML, (const char *[]){"0000:10:00.0", "", NULL}));
    assert_unavailable(&gpus, "PCI address of Some GPU");
    stop(start("./absent.so", (const char *[]){NULL, "0000:10:00.0", NULL}));
    assert_unavailable(&gpus, "absent.so");
    stop(start(MOCK_NVML, (const char *[3]){NULL}));
    assert_unavailable(&gpus, "none");
}

static void packages_count_once_and_come_round(void **state)
{
    (void)state;
    make_zone("intel-rapl:0", "package-0", "261000000000");
    make_zone("intel-rapl:1", "package-1", "5000000");
    make_zone("intel-rapl:0:0", "core", "7");
    make_zone("intel-rapl:2", "psys", "7");
    make_zone("intel-rapl-mmio:0", "package-0", "7");
    Meters *meters = start(MOCK_NVML, (const char *[3]){NULL});
    write_file("intel-rapl:0", "energy_uj", "200000000000");
    meters_poll(meters);
    write_file("intel-rapl:0", "energy_uj", "100000000000");
    write_file("intel-rapl:1", "energy_uj", "8000000");
    stop(meters);
    assert_int_equal(packages.meters, 2);
    assert_near(packages.joules, 1000 + 262000 + 100000 + 3, 1e-6);
}

static void packages_that_cannot_be_read_are_unavailable(void **state)
{
    (void)state;
    stop(start(MOCK_NVML, (const char *[3]){NULL}));
    assert_unavailable(&packages, "no RAPL package");
    make_zone("intel-rapl:0", "package-0", "5");
    stop(start(MOCK_NVML, (const char *[3]){NULL}));
    assert_unavailable(&packages, "did not advance");
    make_zone("intel-rapl:1", "package-1", NULL);
    stop(start(MOCK_NVML, (const char *[3]){NULL}));
    assert_unavailable(&packages, "intel-rapl:1/energy_uj");
}

int main(void)
{
    world = comm_start();
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(a_shared_gpu_counts_once),
        TEST_IN_FOLDER(one_gpu_that_cannot_be_read_spoils_the_sum),
        TEST_IN_FOLDER(packages_count_once_and_come_round),
        TEST_IN_FOLDER(packages_that_cannot_be_read_are_unavailable),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    comm_finish(world);
    return failures;
}
