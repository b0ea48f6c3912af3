// Without an argument, the placement of a single rank. With one, of four ranks on one node, under mpirun.
#include "node/placement.h"

#include <hwloc.h>
#include <link.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "backends/backend.h"
#include "core/memory.h"
#include "support/testing.h"

enum { RANKS = 4, CHOSEN = -1 };

static Comm *world;
static RankPlace places[RANKS];
static Error error;

// A back end with two GPUs that cannot be opened.
static int count_pair(Error *why)
{
    return 2;
}

static DeviceInfo describe_pair(int index, int threads)
{
    DeviceInfo info = {.gpu = true};
    snprintf(info.name, sizeof info.name, "card %d", index);
    return info;
}

static void open_pair(Context *context, int index, int threads)
{
    context_fail(context, "asked for card %d with %d threads", index, threads);
}

static const Backend pair = {
    .name = "pair", .device_count = count_pair, .device_info = describe_pair, .open = open_pair};

static PlacementRequest on(const Backend *backend, Target pairs, Target mesh, int mesh_ranks)
{
    return (PlacementRequest){.backend = backend, .pair_target = pairs, .mesh_target = mesh, .mesh_ranks = mesh_ranks};
}

static PlacementRequest listed(const char *gpu_ids, const char *gpu_tasks)
{
    return (PlacementRequest){.backend = &pair, .gpu_ids = gpu_ids, .gpu_tasks = gpu_tasks, .mesh_ranks = CHOSEN};
}

// `want` has a word per rank: D, M or I for its role, and then its GPU's number, or c for the CPU.
static void placed(PlacementRequest options, bool has_mesh, const char *want)
{
    if (!placement_choose(&options, world, has_mesh, places, &error))
        fail_msg("%s", error.message);
    char got[64] = "";
    for (int r = 0; r < comm_size(world); r++) {
        snprintf(got + strlen(got), 4, "%s%c%c", r ? " " : "", "DMI"[places[r].role],
                 places[r].gpu ? '0' + places[r].device_index : 'c');
        assert_string_equal(places[r].backend, places[r].gpu ? "pair" : "cpu");
    }
    assert_string_equal(got, want);
}

static void refused(PlacementRequest options, const char *cause)
{
    error = (Error){0};
    if (placement_choose(&options, world, true, places, &error) || !strstr(error.message, cause))
        fail_msg("should be refused with '%s', not '%s'", cause, error.message);
    assert_int_equal(error.status, STATUS_BAD_INPUT);
}

// ---- One rank ----

static int is_cuda_library(struct dl_phdr_info *library, size_t size, void *data)
{
    return strstr(library->dlpi_name, "/libcuda.") || strstr(library->dlpi_name, "/libnvrtc.");
}

// Runs first, since a library stays loaded.
static void test_cpu_leaves_cuda_alone(void **state)
{
    placed(on(NULL, TARGET_CPU, TARGET_AUTO, CHOSEN), true, "Dc");
    placed(on(NULL, TARGET_AUTO, TARGET_CPU, 0), true, "Dc");
    placed(on(&cpu_backend, TARGET_AUTO, TARGET_AUTO, CHOSEN), true, "Dc");
    assert_false(dl_iterate_phdr(is_cuda_library, NULL));
}

static void test_back_end(void **state)
{
    placed(on(NULL, TARGET_AUTO, TARGET_AUTO, CHOSEN), true, "Dc");
    placed(on(&pair, TARGET_GPU, TARGET_GPU, CHOSEN), true, "D0");
    placed(on(&pair, TARGET_GPU, TARGET_CPU, CHOSEN), false, "D0");
    Error why;
    assert_int_equal(backend_device_count(&cuda_backend, &why), 0);
    refused(on(NULL, TARGET_GPU, TARGET_AUTO, CHOSEN), why.message);
    refused(on(NULL, TARGET_AUTO, TARGET_GPU, CHOSEN), "-pme gpu asks for a GPU");
    refused(on(&cuda_backend, TARGET_AUTO, TARGET_AUTO, CHOSEN), why.message);
    refused(on(&cpu_backend, TARGET_GPU, TARGET_AUTO, CHOSEN), "-backend cpu contradicts -nb gpu");
    refused(on(&pair, TARGET_CPU, TARGET_AUTO, CHOSEN), "-backend pair contradicts -nb cpu: its device is ");
    refused(on(&pair, TARGET_GPU, TARGET_CPU, CHOSEN), "a single rank has one device");
    refused(on(NULL, TARGET_CPU, TARGET_CPU, 1), "no rank for the domains");
}

static void test_gpu_lists(void **state)
{
    placed(listed("10", NULL), true, "D1");
    assert_string_equal(places[0].device, "card 1");
    placed(listed(NULL, "1"), true, "D1");
    placed(listed(NULL, "1,1"), true, "D1");
    refused(listed(NULL, "01"), "one GPU for each rank");
    refused(listed("0,12", NULL), "GPU 12");
    refused(listed("0,,1", NULL), "GPU numbers");
    refused(listed("a", NULL), "GPU numbers");
    refused(listed("0", "0"), "not both");
    refused((PlacementRequest){.gpu_ids = "0"}, "-gpu_id asks for a GPU");
    refused((PlacementRequest){.gpu_ids = "0", .pair_target = TARGET_CPU}, "all work on the CPU");
}

static void test_opens_the_chosen_device(void **state)
{
    PlacementRequest options = listed("1", NULL);
    options.threads = 3;
    placed(options, true, "D1");
    assert_null(placement_open(places, options.backend, &error));
    assert_non_null(strstr(error.message, "card 1 with 3 threads"));
}

static int gpus_in_sight, opened;

static int count_in_sight(Error *why)
{
    return gpus_in_sight;
}

static DeviceInfo describe_like_cuda(int index, int threads)
{
    return (DeviceInfo){.gpu = true, .pointers = POINTERS_CUDA};
}

static void note_opening(Context *context, int index, int threads)
{
    opened = index;
    context_fail(context, "there is no such GPU");
}

// The GPU that it tries, or -1.
static int opened_early(int gpus, PlacementRequest options)
{
    static const Backend like_cuda = {
        .device_count = count_in_sight, .device_info = describe_like_cuda, .open = note_opening};
    gpus_in_sight = gpus;
    opened = -1;
    options.backend = &like_cuda;
    assert_null(placement_open_early(&options));
    return opened;
}

static void test_only_a_certain_gpu_is_opened_before_mpi(void **state)
{
    assert_int_equal(opened_early(1, listed(NULL, NULL)), 0);
    assert_int_equal(opened_early(4, listed("2", NULL)), 2);
    assert_int_equal(opened_early(4, listed(NULL, "333")), 3);
    assert_int_equal(opened_early(0, listed(NULL, NULL)), -1);
    assert_int_equal(opened_early(4, listed(NULL, NULL)), -1);
    assert_int_equal(opened_early(4, listed("01", NULL)), -1);
    assert_int_equal(opened_early(1, listed("x", NULL)), -1);
    assert_int_equal(opened_early(1, listed("1", NULL)), -1);
    assert_int_equal(opened_early(1, on(NULL, TARGET_GPU, TARGET_CPU, 1)), -1);
}

static void test_threads(void **state)
{
    PlacementRequest options = {.pair_target = TARGET_CPU};
    setenv("OMP_NUM_THREADS", "5,2", 1);
    placed(options, true, "Dc");
    assert_int_equal(places[0].threads, 5);
    options.threads = 5;
    placed(options, true, "Dc");
    options.threads = 3;
    refused(options, "-ntomp 3 contradicts OMP_NUM_THREADS=5");
    setenv("OMP_NUM_THREADS", "many", 1);
    refused(options, "'many'");
    unsetenv("OMP_NUM_THREADS");

    // Bind every thread, as a launcher does: an OpenCL driver may have started some.
    hwloc_topology_t topology = NULL;
    hwloc_bitmap_t all = hwloc_bitmap_alloc();
    assert_false(hwloc_topology_init(&topology) || hwloc_topology_load(topology) ||
                 hwloc_get_cpubind(topology, all, HWLOC_CPUBIND_PROCESS));
    hwloc_bitmap_t one = hwloc_bitmap_dup(all);
    hwloc_bitmap_singlify(one);
    assert_int_equal(hwloc_set_cpubind(topology, one, HWLOC_CPUBIND_PROCESS), 0);
    options.threads = 0;
    placed(options, true, "Dc");
    assert_int_equal(places[0].threads, 1);
    assert_int_equal(hwloc_set_cpubind(topology, all, HWLOC_CPUBIND_PROCESS), 0);
    hwloc_bitmap_free(one);
    hwloc_bitmap_free(all);
    hwloc_topology_destroy(topology);
}

static int cpus_of_this_thread(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 0;
}

static pthread_barrier_t pinned;

static void *play_a_driver_thread(void *cpus)
{
    pthread_barrier_wait(&pinned);
    *(int *)cpus = cpus_of_this_thread();
    return NULL;
}

static void open_and_close(PlacementRequest options)
{
    placed(options, true, "Dc");
    Device *device = placement_open(places, options.backend, &error);
    assert_non_null(device);
    device_close(device);
}

static void test_pinning(void **state)
{
    PlacementRequest options = {.pair_target = TARGET_CPU, .pin = CHOICE_NO, .pin_offset = 1, .threads = 1};
    refused(options, "-pin off contradicts");
    const int all = cpus_of_this_thread();
    if (all < 2)
        skip();

    pthread_t driver;
    int driver_cpus = 0;
    pthread_barrier_init(&pinned, NULL, 2);
    pthread_create(&driver, NULL, play_a_driver_thread, &driver_cpus);
    options.pin = CHOICE_AUTO;
    open_and_close(options);
    pthread_barrier_wait(&pinned);
    pthread_join(driver, NULL);
    assert_int_equal(cpus_of_this_thread(), 1);
    assert_int_equal(sched_getcpu(), strtol(places[0].cores, NULL, 10));
    assert_int_equal(driver_cpus, all);

    open_and_close((PlacementRequest){.pair_target = TARGET_CPU, .pin = CHOICE_YES, .threads = 2});
    int team_cpus[2];
#pragma omp parallel num_threads(2)
    team_cpus[omp_get_thread_num()] = cpus_of_this_thread();
    assert_true(team_cpus[0] == 2 && team_cpus[1] == 1);

    open_and_close((PlacementRequest){.pair_target = TARGET_CPU, .threads = 1});
    assert_int_equal(cpus_of_this_thread(), all);
}

// ---- Four ranks ----

static void test_roles(void **state)
{
    placed(on(NULL, TARGET_CPU, TARGET_AUTO, CHOSEN), true, "Dc Dc Dc Mc");
    placed(on(NULL, TARGET_CPU, TARGET_AUTO, CHOSEN), false, "Dc Dc Dc Dc");
    placed(on(&pair, TARGET_GPU, TARGET_AUTO, 2), false, "D0 D1 Ic Ic");
    placed(on(NULL, TARGET_CPU, TARGET_AUTO, 0), true, "Dc Dc Dc Dc");
    placed(on(NULL, TARGET_CPU, TARGET_AUTO, 2), true, "Dc Dc Mc Mc");
    refused(on(NULL, TARGET_CPU, TARGET_AUTO, 4), "no rank for the domains");
}

static void test_gpus_are_shared(void **state)
{
    placed(on(&pair, TARGET_AUTO, TARGET_AUTO, 1), true, "D0 D1 D0 M1");
    placed(on(&pair, TARGET_GPU, TARGET_CPU, 1), true, "D0 D1 D0 Mc");
    placed(listed("1", NULL), true, "D1 D1 D1 M1");
    placed(listed(NULL, "0001"), true, "D0 D0 D0 M1");
    refused(listed(NULL, "001"), "which is 4");
    refused(on(&cpu_backend, TARGET_AUTO, TARGET_GPU, 1), "contradicts -pme gpu"); // which only the last rank finds
}

// On a pretended node of 12 cores with two hardware threads each, hwloc takes every rank to be bound to them all.
static void test_cores_are_shared(void **state)
{
    setenv("HWLOC_SYNTHETIC", "package:2 core:6 pu:2", 1);
    placed(on(NULL, TARGET_CPU, TARGET_AUTO, CHOSEN), true, "Dc Dc Dc Mc");
    assert_true(places[0].threads == 3 && places[3].threads == 3);
    assert_string_equal(places[1].cores, "6,8,10");
    placed(on(NULL, TARGET_CPU, TARGET_AUTO, 1), false, "Dc Dc Dc Ic");
    assert_int_equal(places[0].threads, 4);
    setenv("HWLOC_SYNTHETIC", "core:2 pu:1", 1);
    placed(on(NULL, TARGET_CPU, TARGET_AUTO, CHOSEN), true, "Dc Dc Dc Mc");
    assert_true(places[0].threads == 1 && places[0].warnings == 1 << WARNING_OVERLAP);
    unsetenv("HWLOC_SYNTHETIC");
}

// Two simulations of two ranks each.
static void test_a_job_is_placed_as_a_whole(void **state)
{
    setenv("HWLOC_SYNTHETIC", "core:8 pu:1", 1);
    Comm *job = world;
    const bool second = comm_rank(job) >= 2;
    world = comm_split(job, second);
    PlacementRequest options = listed(NULL, "0011");
    options.job = job;
    placed(options, true, second ? "D1 M1" : "D0 M0");
    assert_string_equal(places[1].cores, second ? "6-7" : "2-3");

    options.gpu_tasks = NULL;
    options.mesh_ranks = second ? 1 : 2;
    if (second)
        placed(options, true, "D0 M1");
    else
        refused(options, "no rank for the domains");
    assert_true(!second || strcmp(places[1].cores, "4-7") == 0);
    comm_destroy(world);
    world = job;
    unsetenv("HWLOC_SYNTHETIC");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest alone[] = {cmocka_unit_test(test_cpu_leaves_cuda_alone),
                                       cmocka_unit_test(test_back_end),
                                       cmocka_unit_test(test_gpu_lists),
                                       cmocka_unit_test(test_opens_the_chosen_device),
                                       cmocka_unit_test(test_only_a_certain_gpu_is_opened_before_mpi),
                                       cmocka_unit_test(test_threads),
                                       cmocka_unit_test(test_pinning)};
    const struct CMUnitTest together[] = {cmocka_unit_test(test_roles), cmocka_unit_test(test_gpus_are_shared),
                                          cmocka_unit_test(test_cores_are_shared),
                                          cmocka_unit_test(test_a_job_is_placed_as_a_whole)};
    unsetenv("OMP_NUM_THREADS");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    if (argc == 1)
        return cmocka_run_group_tests(alone, NULL, NULL);
    world = comm_start();
    const int failures = cmocka_run_group_tests(together, NULL, NULL);
    comm_finish(world);
    return failures;
}
