// Eight ranks on a pretended node of LUMI: 64 cores in four NUMA nodes, and eight MI250X dies, whose order is not that
// of the cores. The pretended back end describes them as one vendor's driver or another's would.
#include <stdio.h>
#include <string.h>

#include "backends/backend.h"
#include "core/memory.h"
#include "node/binding.h"
#include "node/placement.h"
#include "support/nodes.h"
#include "support/testing.h"

enum { RANKS = 8, CORES = 64, NUMAS = 4 };

static const PretendedGpu dies[RANKS] = {{0xc1, 3}, {0xc6, 3}, {0xc9, 1}, {0xce, 1},
                                         {0xd1, 0}, {0xd6, 0}, {0xd9, 2}, {0xde, 2}};
static const char *const lists[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                    "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};

// So many GPUs in a row have the same address, and the same UUID. With 0, the driver does not tell.
typedef struct {
    int per_address, per_uuid;
} Driver;

static Comm *world;
static RankPlace places[RANKS];
static Driver driver;
static char visible[RANKS + 1]; // a digit for each GPU that this rank sees

static int count_gpus(Error *why)
{
    return (int)strlen(visible);
}

static DeviceInfo describe_gpu(int index, int threads)
{
    const int gpu = visible[index] - '0';
    DeviceInfo info = {.gpu = true};
    if (driver.per_address)
        snprintf(info.pci, sizeof info.pci, "0000:%02x:00.0", dies[gpu - gpu % driver.per_address].bus & 0xff);
    if (driver.per_uuid)
        info.uuid[15] = (unsigned char)(0xa0 + gpu / driver.per_uuid);
    return info;
}

static const Backend backend = {.name = "pretended", .device_count = count_gpus, .device_info = describe_gpu};

// Shows this rank `count` GPUs from `first`. Without a variable, a control group hides the others.
static void show(int first, int count, const char *variable)
{
    char list[2 * RANKS + 1] = "";
    memset(visible, 0, sizeof visible);
    for (int g = 0; g < count; g++) {
        visible[g] = (char)('0' + (first + g) % RANKS);
        snprintf(list + strlen(list), 3, "%s%c", g ? "," : "", visible[g]);
    }
    for (int l = 0; l < LENGTH(lists); l++)
        unsetenv(lists[l]);
    if (variable)
        setenv(variable, list, 1);
}

// Returns the number of different GPUs that the ranks have. All are to have just these warnings.
static int place(Driver described, unsigned warnings)
{
    driver = described;
    Error error = {0};
    if (!placement_choose(&(PlacementRequest){.backend = &backend}, world, true, places, &error))
        fail_msg("%s", error.message);
    int gpus = 0;
    for (int r = 0; r < RANKS; r++) {
        assert_int_equal(places[r].warnings, warnings);
        int first_user = 0;
        while (strcmp(places[first_user].gpu_id, places[r].gpu_id) != 0)
            first_user++;
        gpus += first_user == r;
    }
    return gpus;
}

static void each_rank_sees_one_die(void **state)
{
    static const char *const cores[RANKS] = {"48-55,112-119", "56-63,120-127", "16-23,80-87",  "24-31,88-95",
                                             "0-7,64-71",     "8-15,72-79",    "32-39,96-103", "40-47,104-111"};
    const Driver drivers[] = {{1, 1}, {1, 0}, {1, RANKS}};
    show(comm_rank(world), 1, NULL);
    for (int d = 0; d < LENGTH(drivers); d++) {
        assert_int_equal(place(drivers[d], 0), RANKS);
        for (int r = 0; r < RANKS; r++) {
            assert_string_equal(places[r].cores, cores[r]);
            assert_string_equal(place_gpu_name(&places[r]), places[r].pci);
        }
    }
    assert_string_equal(places[1].gpu_id, "0000:c6:00.0/00000000-0000-0000-0000-0000000000a0");
}

static void ranks_that_share_a_die_are_noticed(void **state)
{
    show(comm_rank(world) / 2, 1, "ROCR_VISIBLE_DEVICES");
    assert_int_equal(place((Driver){1, 1}, 1 << WARNING_NO_MPS), RANKS / 2);
    assert_int_equal(place((Driver){0, 0}, 1 << WARNING_NO_MPS), RANKS / 2);
}

// MIG slices, or the tiles of Intel's cards.
static void parts_of_a_card_are_told_apart(void **state)
{
    show(comm_rank(world), 1, NULL);
    assert_int_equal(place((Driver){2, 1}, 0), RANKS);
    assert_string_equal(place_gpu_name(&places[1]), "0000:c1:00.0/00000000-0000-0000-0000-0000000000a1");

    show(comm_rank(world), RANKS, NULL); // each rank sees them in an order of its own
    assert_int_equal(place((Driver){2, 1}, 0), RANKS);

    show(0, RANKS, NULL);
    assert_int_equal(place((Driver){2, 2}, 0), RANKS);
    assert_string_equal(place_gpu_name(&places[1]), "0000:c1:00.0/00000000-0000-0000-0000-0000000000a0+1");
}

static void gpus_without_a_name_go_by_their_numbers(void **state)
{
    for (int l = 0; l < LENGTH(lists); l++) {
        show(comm_rank(world), 1 + l % 2, lists[l]);
        assert_int_equal(place((Driver){0, 0}, 0), RANKS);
        assert_string_equal(places[5].gpu_id, "#5");
        assert_true(places[5].locality_unknown && !places[5].part_of_card);
    }
    setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7", 1); // Slurm's, which the site's wrapper leaves
    assert_int_equal(place((Driver){0, 0}, 0), RANKS);
}

// Gives rank r its die, and the cores of masks[r].
static void bind_to_masks(const uint64_t masks[RANKS], Binding bindings[RANKS])
{
    Topology *topology = topology_load(true);
    BindingRequest *requests = NEW(BindingRequest, RANKS);
    driver = (Driver){1, 1};
    CPU_ZERO(&topology->granted);
    for (int r = 0; r < RANKS; r++) {
        requests[r] = (BindingRequest){.works = true, .gpu_count = 1, .choice_count = 1};
        show(r, 1, "ROCR_VISIBLE_DEVICES");
        gpu_identify(&backend, 1, requests[r].gpus);
        for (int core = 0; core < CORES; core++)
            if (masks[r] >> core & 1)
                CPU_SET(2 * core, &requests[r].allowed);
        CPU_OR(&topology->granted, &topology->granted, &requests[r].allowed);
    }
    assert_true(bindings_assign(topology, (PinRule){0}, requests, RANKS, bindings, &(Error){0}));
    for (int r = 0; r < RANKS; r++)
        assert_true(bindings[r].pinning == PINNED && CPU_EQUAL(&bindings[r].cpus, &requests[r].allowed));
    free(requests);
    topology_destroy(topology);
}

static void read_job_script(uint64_t masks[RANKS])
{
    FILE *file = fopen(LUMI_SETTINGS, "r");
    assert_non_null(file);
    char line[256], *next = NULL;
    while (!next && fgets(line, sizeof line, file))
        next = strstr(line, "mask_cpu:") ? strchr(line, ':') : NULL;
    fclose(file);
    for (int r = 0; r < RANKS; r++)
        masks[r] = next ? strtoull(next + 1, &next, 16) : 0;
}

static void only_lumis_binding_puts_ranks_beside_their_dies(void **state)
{
    Binding bindings[RANKS];
    uint64_t masks[RANKS];
    read_job_script(masks);
    bind_to_masks(masks, bindings);
    for (int r = 0; r < RANKS; r++)
        assert_int_equal(bindings[r].warnings, 0);
    for (int r = 0; r < RANKS; r++)
        masks[r] = 0xfeULL << 8 * r;
    bind_to_masks(masks, bindings);
    for (int r = 0; r < RANKS; r++)
        assert_int_equal(bindings[r].warnings, r == 2 || r == 3 ? 0 : 1 << WARNING_FAR_GPU);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rank_sees_one_die), cmocka_unit_test(ranks_that_share_a_die_are_noticed),
        cmocka_unit_test(parts_of_a_card_are_told_apart), cmocka_unit_test(gpus_without_a_name_go_by_their_numbers),
        cmocka_unit_test(only_lumis_binding_puts_ranks_beside_their_dies)};
    unsetenv("OMP_NUM_THREADS");
    world = comm_start();
    pretend_node(NUMAS, CORES, dies, RANKS);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    pretend_no_node();
    comm_finish(world);
    return failures;
}
