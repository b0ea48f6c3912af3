// Placement on a pretended node: two sockets of eight cores with two hardware threads each, and four GPUs on each
// socket. As in Linux, core c has the threads numbered c and c + 16.
#include "node/binding.h"

#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "support/nodes.h"
#include "support/testing.h"

enum { CORES = 16, GPUS = 8, MOST_RANKS = 40, UNPLACED_BUS = 0xf0 };
enum {
    OVERLAP = 1 << WARNING_OVERLAP,
    FAR = 1 << WARNING_FAR_GPU,
    IDLE = 1 << WARNING_IDLE_GPU,
    NO_MPS = 1 << WARNING_NO_MPS,
    IDLE_CORES = 1 << WARNING_IDLE_CORES
};

static const PinRule automatic = {0}, pin_on = {.always = true};

static Topology *topology;
static BindingRequest requests[MOST_RANKS];
static Binding bindings[MOST_RANKS];
static int ranks;
static Error error;

static int load_node(void **state)
{
    PretendedGpu gpus[GPUS + 1] = {[GPUS] = {UNPLACED_BUS, -1}};
    for (int g = 0; g < GPUS; g++)
        gpus[g] = (PretendedGpu){0x1a + 0x10 * g, g / 4};
    pretend_node(2, CORES, gpus, LENGTH(gpus));
    topology = topology_load(true);
    pretend_no_node();
    topology->slots = topology->count; // whatever a batch system has given the test
    return topology->count != 2 * CORES;
}

static int free_node(void **state)
{
    topology_destroy(topology);
    return 0;
}

static void bind_to_cores(int rank, int first, int count)
{
    CPU_ZERO(&requests[rank].allowed);
    for (int c = 2 * first; c < 2 * (first + count); c++)
        CPU_SET(c, &requests[rank].allowed);
}

// Unbound ranks, which all see the first `gpus` GPUs, or else work on the CPU.
static void launch(int count, int threads, int gpus)
{
    ranks = count;
    for (int r = 0; r < ranks; r++) {
        requests[r] = (BindingRequest){.works = true, .uses_team = gpus == 0, .threads = threads, .gpu_count = gpus};
        bind_to_cores(r, 0, CORES);
        for (int g = 0; g < gpus; g++) {
            requests[r].choices[requests[r].choice_count++] = g;
            snprintf(requests[r].gpus[g].pci, sizeof requests->gpus->pci, "0000:%02x:00.0", (0x1a + 0x10 * g) & 0xff);
            snprintf(requests[r].gpus[g].id, sizeof requests->gpus->id, "#%d", g);
        }
    }
}

// Every rank is to have this pinning, and the warnings of all ranks together are to be these.
static void assign(PinRule rule, Pinning pinning, unsigned warnings)
{
    if (!bindings_assign(topology, rule, requests, ranks, bindings, &error))
        fail_msg("%s", error.message);
    unsigned all = 0;
    for (int r = 0; r < ranks; r++) {
        assert_int_equal(bindings[r].pinning, pinning);
        all |= bindings[r].warnings;
    }
    assert_int_equal(all, warnings);
}

// Bit n stands for the hardware thread that the operating system numbers n.
static unsigned mask(int rank)
{
    unsigned bits = 0;
    for (int c = 0; c < topology->count; c++)
        bits |= CPU_ISSET(c, &bindings[rank].cpus) ? 1U << topology->cpu[c].number : 0;
    return bits;
}

static void assert_gpus(const char *want)
{
    char got[MOST_RANKS + 1] = "";
    for (int r = 0; r < ranks; r++)
        got[r] = bindings[r].gpu < 0 ? '-' : (char)('0' + bindings[r].gpu);
    assert_string_equal(got, want);
}

static void cores_are_shared_evenly(void **state)
{
    launch(4, 0, 0);
    assign(automatic, PINNED, 0);
    for (int r = 0; r < 4; r++)
        assert_true(bindings[r].threads == 4 && mask(r) == 0xfU << 4 * r);
    launch(4, 8, 0); // a rank keeps both threads of its cores
    assign(automatic, PINNED, 0);
    assert_int_equal(mask(1), 0x00f000f0);
    launch(32, 0, 0);
    assign(automatic, PINNED, 0);
    unsigned all = 0;
    for (int r = 0; r < 32; r++)
        all ^= mask(r);
    assert_int_equal(all, ~0U);
    launch(6, 0, 0); // none straddles the sockets
    assign(pin_on, PINNED, 0);
    for (int r = 0; r < 6; r++)
        assert_true(bindings[r].threads == 2 && (mask(r) & (r < 3 ? 0xff : 0xff00)) == mask(r));
}

static void small_and_crowded_jobs_are_not_pinned(void **state)
{
    launch(2, 6, 0);
    assign(automatic, UNPINNED_SMALL_JOB, 0);
    assert_int_equal(mask(0), ~0U);
    launch(33, 0, 0);
    assign(automatic, UNPINNED_CROWDED, OVERLAP);
    launch(3, 11, 0);
    assign(pin_on, PINNED, OVERLAP);
    launch(4, 0, 0);
    assign((PinRule){.never = true}, UNPINNED_BY_FLAG, 0);
}

static void a_binding_is_respected(void **state)
{
    launch(4, 0, 0);
    for (int r = 0; r < 4; r++)
        bind_to_cores(r, r % 2 * 8, 8);
    assign(automatic, PINNED, 0);
    assert_true(mask(0) == 0xf && mask(1) == 0xf00 && mask(2) == 0xf0 && mask(3) == 0xf000);
    assign((PinRule){.offset = 8}, PINNED, 0);
    assert_true(mask(0) == 0x30 && mask(1) == 0x3000 && mask(2) == 0xc0 && mask(3) == 0xc000);

    launch(2, 4, 0);
    for (int r = 0; r < 2; r++)
        bind_to_cores(r, r, 1);
    assign(automatic, UNPINNED_CROWDED, OVERLAP | IDLE_CORES);
    assert_int_equal(mask(1), 0x20002);

    launch(2, 0, 0);
    requests[0].openmp_binds = requests[1].openmp_binds = true;
    assign(pin_on, UNPINNED_FOR_OPENMP, OVERLAP);
    bind_to_cores(0, 0, 8);
    bind_to_cores(1, 8, 8);
    assign(pin_on, UNPINNED_FOR_OPENMP, 0);
}

static void offset_and_stride_count_hardware_threads(void **state)
{
    launch(2, 2, 0);
    assign(pin_on, PINNED, 0);
    assert_true(mask(0) == 0x3 && mask(1) == 0xc);
    assign((PinRule){.offset = 8}, PINNED, 0);
    assert_true(mask(0) == 0x30 && mask(1) == 0xc0);
    assign((PinRule){.offset = 8, .stride = 1}, PINNED, 0);
    assert_true(mask(0) == 0x100010 && mask(1) == 0x200020);
    assign((PinRule){.offset = 28}, PINNED, 0);
    assert_int_equal(mask(1), 0x80008000);
    assert_false(bindings_assign(topology, (PinRule){.offset = 29}, requests, ranks, bindings, &error));
    assert_non_null(strstr(error.message, "leaves 3 of the 32"));
}

static void bound_ranks_get_the_nearest_gpus(void **state)
{
    launch(8, 0, GPUS);
    for (int r = 0; r < 8; r++)
        bind_to_cores(r, r % 2 * 8, 8);
    assign(automatic, PINNED, 0);
    assert_gpus("04152637");

    launch(16, 0, GPUS);
    for (int r = 0; r < 16; r++)
        bind_to_cores(r, r, 1);
    assign(automatic, PINNED, NO_MPS);
    assert_gpus("0123012345674567");
    for (int r = 0; r < 16; r++)
        requests[r].mps = true;
    assign(automatic, PINNED, 0);

    ranks = 6; // a far GPU is better than half of a near one
    assign(automatic, PINNED, FAR | IDLE);
    assert_gpus("012345");
    assert_true(!(bindings[3].warnings & FAR) && bindings[4].warnings & FAR);
}

// As under a batch system that shows each rank one GPU, as its number 0.
static void unbound_ranks_go_to_their_gpus(void **state)
{
    launch(8, 1, GPUS);
    for (int r = 0; r < 8; r++) {
        requests[r].gpus[0] = requests[r].gpus[7 - r];
        requests[r].gpu_count = requests[r].choice_count = 1;
    }
    assign(automatic, PINNED, 0);
    assert_true(mask(0) == 0x03000300 && mask(7) == 0x00c000c0);

    launch(3, 0, 1); // and a rank on the CPU gets what they leave
    requests[2].gpu_count = requests[2].choice_count = 0;
    requests[2].uses_team = true;
    assign(pin_on, PINNED, NO_MPS);
    assert_gpus("00-");
    assert_true(!((mask(0) | mask(1)) & (0xff00 | mask(2))) && bindings[2].threads == 10);

    launch(24, 0, 1); // but not at the price of crowding
    assign(automatic, PINNED, NO_MPS | FAR);
}

static void unknown_locality_is_stated(void **state)
{
    launch(2, 0, 3);
    for (int r = 0; r < 2; r++) {
        strcpy(requests[r].gpus[0].pci, "0000:f0:00.0");
        strcpy(requests[r].gpus[1].pci, "");
    }
    assign(automatic, PINNED, IDLE);
    assert_gpus("01");
    assert_true(bindings[0].locality_unknown && bindings[1].locality_unknown && mask(1) == 0xff00ff00);
    requests[1].choices[1] = 2;
    assign(pin_on, PINNED, IDLE);
    assert_true(bindings[1].gpu == 2 && !bindings[1].locality_unknown);
}

static void a_narrow_binding_is_warned_of(void **state)
{
    launch(1, 0, 0);
    bind_to_cores(0, 0, 1);
    assign(automatic, PINNED, IDLE_CORES);
    requests[0].threads = 2;
    assign(automatic, PINNED, IDLE_CORES);
    requests[0].threads = 1;
    assign(automatic, PINNED, 0);

    requests[0].threads = 0;
    topology->slots = 2;
    assign(automatic, PINNED, 0);
    topology->slots = topology->count;
    const CpuSet whole = topology->granted;
    topology->granted = requests[0].allowed;
    assign(automatic, PINNED, 0);
    topology->granted = whole;

    launch(1, 0, 1);
    bind_to_cores(0, 0, 1);
    assign(automatic, PINNED, 0);
    launch(CORES, 0, 0);
    for (int r = 0; r < CORES; r++)
        bind_to_cores(r, r, 1);
    assign(automatic, PINNED, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cores_are_shared_evenly),          cmocka_unit_test(small_and_crowded_jobs_are_not_pinned),
        cmocka_unit_test(a_binding_is_respected),           cmocka_unit_test(offset_and_stride_count_hardware_threads),
        cmocka_unit_test(bound_ranks_get_the_nearest_gpus), cmocka_unit_test(unbound_ranks_go_to_their_gpus),
        cmocka_unit_test(unknown_locality_is_stated),       cmocka_unit_test(a_narrow_binding_is_warned_of)};
    return cmocka_run_group_tests(tests, load_node, free_node);
}
