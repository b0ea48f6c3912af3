// Plans for clusters. The named sizes share out several hundred numbers of ranks. With the argument `all`, each takes
// all of them, which lasts a few minutes, and the longest time for a plan is printed.
#include <string.h>

#include "core/clock.h"
#include "core/memory.h"
#include "io/input.h"
#include "plan/layout.h"
#include "plan/order.h"
#include "plan/outlook.h"
#include "support/cases.h"
#include "support/testing.h"

enum { MOST_RANKS = 16384, COUNTS = 312, SHARES = 13 };

static bool takes_all;

typedef struct {
    System *system;
    Conditions conditions;
} Case;

static Case case_named(const char *name)
{
    Error error;
    System *system = input_read_case(name, &error);
    assert_non_null(system);
    return (Case){system, outlook_first_conditions(system)};
}

// Nodes of four GPUs, or of 128 cores.
static Machine cluster(int ranks, bool gpu)
{
    const Network network = {{5e-7, 8e9}, {2e-6, gpu ? 1e11 : 2.5e10}};
    return (Machine){ranks, int_min(ranks, gpu ? 4 : 128), 1, gpu, .network = network};
}

static const DivisionRequest open_request = {.mesh_ranks = -1};

static bool plan_case(const Case *c, const Machine *machine, const DivisionRequest *request, Division *division,
                      Plan *plan, Error *error)
{
    return plan_divide(division, c->system, &c->conditions, machine, request, 0, error) &&
           plan_make(plan, c->system, &c->conditions, machine, division, 0, error);
}

static Division divide(const Case *c, Machine machine, DivisionRequest request)
{
    Division division;
    Error error;
    if (!plan_divide(&division, c->system, &c->conditions, &machine, &request, 0, &error))
        fail_msg("%s", error.message);
    return division;
}

static bool is_prime(int number)
{
    for (int factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return false;
    return true;
}

// Even in the logarithm. A third are primes, and the first are the powers of two.
static int rank_count(int n, uint64_t *seed)
{
    if (2 << int_min(n, 20) <= MOST_RANKS)
        return 2 << n;
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    int ranks = (int)(2 * pow(MOST_RANKS / 2.0, (double)(*seed >> 11) / 0x1p53));
    while (n % 3 == 0 && !is_prime(ranks))
        ranks--;
    return ranks;
}

static void assert_sensible(const char *name, const Case *c, const Machine *machine, const Division *division)
{
    const int *grid = division->domains;
    double thinnest = INFINITY, widest = 0;
    for (int d = 0; d < 3; d++) {
        thinnest = fmin(thinnest, grid[d] > 1 ? box_height(&c->system->box, d) / grid[d] : INFINITY);
        widest = fmax(widest, box_height(&c->system->box, d) / grid[d]);
    }
    int most_held = 0;
    for (int rank = 0; rank < division->mesh_ranks; rank++)
        most_held = int_max(most_held, mesh_box_points(division_domains_of(division, rank)));
    const int sharing = division->mesh_ranks > 0 ? division->mesh_ranks : division->domain_ranks;
    const int transforming = division->fft_ranks[0] * division->fft_ranks[1];
    if (division_ranks(division) != machine->ranks || layout_count(grid) != division->domain_ranks ||
        widest > 4.001 * thinnest || most_held * division->mesh_ranks > 1.5 * division->domain_ranks ||
        8 * division->idle_ranks > machine->ranks || transforming < 1 || transforming > sharing)
        fail_msg("%s on %d ranks: %d x %d x %d domains, %d for PME, %d idle", name, machine->ranks, grid[0], grid[1],
                 grid[2], division->mesh_ranks, division->idle_ranks);
}

// A plan may be refused only if a rank could not count its atoms.
static void every_size_gets_a_sensible_plan(void **state)
{
    double longest = 0;
    for (int size = 0; input_size_name(size); size++) {
        const char *name = input_size_name(size);
        const Case c = case_named(name);
        uint64_t seed = 1;
        for (int n = 0; n < COUNTS; n++) {
            const int ranks = rank_count(n, &seed);
            for (int gpu = 0; gpu < 2 && (takes_all || n % SHARES == size % SHARES); gpu++) {
                const double start = clock_seconds();
                const Machine machine = cluster(ranks, gpu);
                Division division;
                Plan plan;
                Error error;
                if (plan_case(&c, &machine, &open_request, &division, &plan, &error))
                    assert_sensible(name, &c, &machine, &division);
                else if (1.5 * system_atom_count(c.system) / ranks < 1 << 26)
                    fail_msg("%s on %d ranks: %s", name, ranks, error.message);
                longest = fmax(longest, clock_seconds() - start);
            }
        }
        system_destroy(c.system);
    }
    if (takes_all)
        print_message("The slowest plan took %.2f s.\n", longest);
}

static void a_rank_holds_and_sends_less_as_ranks_are_added(void **state)
{
    const Case c = case_named("peptide-105m");
    double last_memory = INFINITY, last_bytes = INFINITY;
    for (int ranks = 128; ranks <= 8192; ranks *= 4) {
        const Machine machine = cluster(ranks, false);
        Division division;
        Plan plan = {0};
        Error error;
        assert_true(plan_case(&c, &machine, &open_request, &division, &plan, &error));
        const Outline outline = plan_outline(&plan, c.system, &machine, &division);
        int *nodes = traffic_nodes(&outline);
        const StepTraffic traffic = traffic_count(&outline, nodes, ranks);
        free(nodes);
        const double memory = fmax(plan.memory.domain.host, plan.memory.mesh.host);
        const double bytes = (traffic_of_step(&traffic, &c.system->settings, INSIDE_NODE).bytes +
                              traffic_of_step(&traffic, &c.system->settings, BETWEEN_NODES).bytes) /
                             ranks;
        assert_true(memory < 0.6 * last_memory && bytes < 0.6 * last_bytes);
        last_memory = memory;
        last_bytes = bytes;
    }
    assert_true(last_memory < 2e9);
    system_destroy(c.system);
}

static void a_billion_atoms_can_be_planned(void **state)
{
    Case c = case_named("water");
    Error error;
    assert_true(input_replicate(c.system, (int[]){70, 70, 70}, &error));
    const int *mesh = c.system->settings.mesh;
    assert_true(system_atom_count(c.system) > 1e9 && (double)mesh[0] * mesh[1] * mesh[2] > 0x1p31);
    c.conditions = outlook_first_conditions(c.system);
    const Machine machine = cluster(4096, true);
    Division division;
    Plan plan = {0};
    assert_true(plan_case(&c, &machine, &open_request, &division, &plan, &error));
    assert_true(fmax(plan.memory.domain.device, plan.memory.mesh.device) < 4e9);
    assert_false(plan_case(&c, &machine, &(DivisionRequest){.mesh_ranks = 1}, &division, &plan, &error));
    assert_non_null(strstr(error.message, "PME grid points"));
    system_destroy(c.system);
}

static void the_flags_are_followed(void **state)
{
    const Case c = case_named("water-1m");
    Division division = divide(&c, cluster(1024, false), (DivisionRequest){.fft = FFT_PENCILS});
    assert_true(division.domain_ranks == 1024 && division.fft_ranks[1] > 1);
    assert_int_equal(division.fft_ranks[0] * division.fft_ranks[1], 1024);
    division = divide(&c, cluster(1024, false), (DivisionRequest){.fft = FFT_SLABS});
    assert_true(division.fft_ranks[0] == c.system->settings.mesh[0] && division.fft_ranks[1] == 1);
    division = divide(&c, cluster(11, true), (DivisionRequest){{2, 2, 2}, .mesh_ranks = -1});
    assert_true(division.mesh_ranks == 3 && division.idle_ranks == 0);
    division = divide(&c, cluster(127, true), (DivisionRequest){.mesh_ranks = 0});
    assert_true(division.mesh_ranks == 0 && division.idle_ranks > 0 && division.idle_ranks <= 7);
    system_destroy(c.system);
}

static void a_slower_network_gets_less_to_carry(void **state)
{
    const Case c = case_named("water-1m");
    Machine fast = cluster(64, true), slow = fast;
    fast.network.between = (NetworkPath){1e-7, 1e13};
    slow.network.between = (NetworkPath){5e-5, 1e11};
    const Division many = divide(&c, fast, open_request), few = divide(&c, slow, open_request);
    assert_true(few.fft_ranks[0] * few.fft_ranks[1] < many.fft_ranks[0] * many.fft_ranks[1]);
    system_destroy(c.system);
}

// The launcher deals the ranks to the nodes in blocks, or in turn.
static void a_node_has_a_block_of_domains_and_their_pme_ranks(void **state)
{
    enum { NODES = 8, PER_NODE = 9, RANKS = NODES * PER_NODE };
    const Box box = {{{8, 0, 0}, {0, 8, 0}, {0, 0, 8}}};
    const Division division = {{4, 4, 4}, 64, NODES, .mesh_grid = {2, 2, 2}, .fft_ranks = {NODES, 1}};
    for (int in_turn = 0; in_turn < 2; in_turn++) {
        int node_of_rank[RANKS], position[RANKS], node_at[RANKS];
        for (int r = 0; r < RANKS; r++)
            node_of_rank[r] = in_turn ? r % NODES : r - r % PER_NODE;
        memset(node_at, -1, sizeof node_at);
        order_ranks(&division, &box, PER_NODE, node_of_rank, position);
        for (int r = 0; r < RANKS; r++)
            node_at[position[r]] = node_of_rank[r];
        assert_int_equal(position[0], 0);
        for (int domain = 0; domain < 64; domain++) {
            assert_int_not_equal(node_at[domain], -1);
            assert_int_equal(node_at[domain], node_at[64 + division_mesh_rank(&division, domain)]);
        }
    }
}

static void pme_ranks_can_come_last(void **state)
{
    enum { DOMAINS = 216, BLOCKS = 27 };
    const Division division = {{6, 6, 6}, DOMAINS, BLOCKS, .mesh_grid = {3, 3, 3}, .order = ORDER_PME_LAST};
    int place[DOMAINS + BLOCKS];
    order_sequence(&division, &(Box){{{8, 0, 0}, {0, 8, 0}, {0, 0, 8}}}, 8, place);
    for (int position = DOMAINS; position < DOMAINS + BLOCKS; position++)
        assert_int_equal(place[position], position);
    for (int domain = 0; domain < DOMAINS; domain++) // a node still has a block of 2 x 2 x 2
        assert_int_equal(place[domain] / 8, division_mesh_rank(&division, domain));
}

int main(int argc, char **argv)
{
    takes_all = argc > 1 && strcmp(argv[1], "all") == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_gets_a_sensible_plan),
        cmocka_unit_test(a_rank_holds_and_sends_less_as_ranks_are_added),
        cmocka_unit_test(a_billion_atoms_can_be_planned),
        cmocka_unit_test(the_flags_are_followed),
        cmocka_unit_test(a_slower_network_gets_less_to_carry),
        cmocka_unit_test(a_node_has_a_block_of_domains_and_their_pme_ranks),
        cmocka_unit_test(pme_ranks_can_come_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
