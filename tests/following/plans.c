// Runs that leave their first plan, on the back end that the command line names. It needs three ranks.
#include <string.h>

#include "core/memory.h"
#include "md/rank.h"
#include "support/crowd.h"
#include "support/lattices.h"
#include "support/wrap.h"

enum {
    LONG_SPRINGS,
    SPRINGS_TOO_LONG,
    GROWING_SPRINGS,
    SHRINKING_TUNED,
    ALWAYS_PRUNED,
    RESTLESS,
    RESTLESS_SHARED_MESH
};
enum { CHANGES = 100, SETTLING = 12 };

static bool restless, always_pruned;
static size_t bytes_early, bytes_late; // the most after a change, of the first and of the others
static double growth;                  // from the one to the other, on the rank that has grown most
static bool ran;
static Error failure;
static RunSetup first_plan, last_plan;
static RunResult result;

// Goes round three temperatures and two meshes, with a change at every search.
WRAP(planning_follow);
bool wrapped_planning_follow(Simulation *s, const Conditions *measured, int steps, Error *error)
{
    WRAPPER_RAN(planning_follow);
    if (always_pruned) {
        const bool ok = real_planning_follow(s, measured, steps, error);
        Plan plan = s->setup.plan;
        plan.prune_interval = 1;
        plan.inner_radius = plan.cutoff;
        planning_apply(s, &plan);
        return ok;
    }
    if (!restless)
        return real_planning_follow(s, measured, steps, error);
    const int change = s->setup.history.plan_changes++;
    size_t *most = change < SETTLING ? &bytes_early : &bytes_late;
    *most = device_memory_used(s->device) > *most ? device_memory_used(s->device) : *most;
    MeshTrial mesh = s->setup.history.trials[0];
    mesh.cutoff += 0.05 * (change % 2);
    mesh.mesh[0] -= 4 * (change % 2);
    Conditions conditions = s->setup.plan.conditions;
    conditions.temperature = 4e7 * (1 + change % 3); // as 1,000 to 3,000 K would be with steps of 2 fs
    Plan plan;
    if (!planning_make(s, &mesh, &conditions, 5, &plan, error))
        return false;
    planning_apply(s, &plan);
    return true;
}

// Argon in a long box, whose atoms are joined in pairs that lie `cells` cells apart along x.
static System *springs(int length, int cells, double stiffness)
{
    const double side = 0.8;
    System *system = lattice_system(CONTENTS_ARGON, (int[]){length, 6, 6}, side, 1);
    const int apart = cells * 4 * 6 * 6;
    double(*x)[3] = memory_allocate(system->tile_atoms, sizeof *x);
    for (int i = 0; i < system->tile_atoms; i++)
        memcpy(x[i], system->x[i / (2 * apart) * 2 * apart + i % (2 * apart) / 2 + i % 2 * apart], sizeof *x);
    free(system->x);
    system->x = x;

    MoleculeType *type = system->molecule_types;
    RESIZE(system->topology, system->topology_atoms = type->atoms = 2);
    system->topology[1] = system->topology[0];
    system->topology[1].leader = 1;
    RESIZE(type->exclusion_start, 3)[2] = 0;
    InteractionList *list = &type->interactions[INTERACTION_HARMONIC];
    *RESIZE(list->item, list->count = 1) = (Interaction){INTERACTION_HARMONIC, {0, 1}};
    system->parameters[INTERACTION_HARMONIC] = (Parameters){{cells * side, stiffness}};
    system->blocks->copies /= 2;
    system->settings.dt = 0.01;
    return system;
}

static System *system_for(int choice)
{
    if (choice <= GROWING_SPRINGS)
        return choice == GROWING_SPRINGS ? springs(10, 1, 30) : springs(choice == LONG_SPRINGS ? 12 : 6, 3, 1000);
    System *system = lattice_system(CONTENTS_WATER, (int[]){7, 7, 7}, choice == SHRINKING_TUNED ? 0.38 : 0.33, 1);
    synthetic_set_mesh(system, 4, 0.12);
    set_thermostat(system, 300, 0.1);
    if (choice >= RESTLESS) // so that the atoms stay where they are, and need the same memory throughout
        system->settings.dt = 1e-5;
    if (choice == ALWAYS_PRUNED)
        set_temperature(system, 3000);
    if (choice == SHRINKING_TUNED)
        set_barostat(system, 2000, 4.5e-5, 0.5);
    return system;
}

static void work(int choice, const Comm *group)
{
    System *system = system_for(choice);
    RunOptions options = runs_options();
    restless = choice >= RESTLESS;
    always_pruned = choice == ALWAYS_PRUNED;
    bytes_early = bytes_late = 0;
    options.search_interval = choice == SHRINKING_TUNED ? 400 : 10;
    options.steps = restless ? CHANGES + SETTLING : choice == SHRINKING_TUNED ? 2000 : 300;
    options.tune_mesh = !restless;
    options.balance = restless ? CHOICE_NO : CHOICE_AUTO;
    options.placement.mesh_ranks = comm_size(group) == 3 && choice != RESTLESS_SHARED_MESH;
    if (choice <= GROWING_SPRINGS)
        memcpy(options.domains, (int[]){2, 1, 1}, sizeof options.domains);
    Simulation *simulation = simulation_create(system, &options, group, &failure);
    if (simulation)
        first_plan = *simulation_setup(simulation);
    ran = simulation && simulation_run(simulation, NULL, &result, &failure);
    if (simulation)
        last_plan = *simulation_setup(simulation);
    growth = (double)bytes_late - (double)bytes_early;
    comm_max(group, &growth, 1);
    simulation_destroy(simulation);
    system_destroy(system);
}

static void assert_valid(int choice, int ranks)
{
    crowd_call(work, choice, ranks);
    if (!ran)
        fail_msg("%s", failure.message);
    assert_true(result.verdict.valid);
}

static void the_halo_holds_a_term_that_is_longer_than_the_list(void **state)
{
    (void)state;
    assert_valid(LONG_SPRINGS, 2);
    assert_true(first_plan.plan.outer_radius < 1.2 && first_plan.plan.halo_radius > 2.6);
}

static void a_term_that_no_halo_holds_is_refused_at_the_start(void **state)
{
    (void)state;
    crowd_call(work, SPRINGS_TOO_LONG, 2);
    assert_false(ran);
    assert_int_equal(failure.status, STATUS_BAD_INPUT);
    assert_non_null(strstr(failure.message, "to hold the longest listed term"));
    assert_non_null(strstr(failure.message, "-npme 0: 1, 3"));
}

static void the_halo_follows_a_term_that_grows(void **state)
{
    (void)state;
    assert_valid(GROWING_SPRINGS, 2);
    assert_true(last_plan.plan.halo_radius > 1.2 * first_plan.plan.halo_radius);
}

static void the_lists_follow_a_shrinking_box(void **state)
{
    (void)state;
    assert_valid(SHRINKING_TUNED, 3);
    assert_true(first_plan.plan.outer_radius > plan_largest_halo(&first_plan.plan, &result.box));
    assert_true(last_plan.plan.search_interval < first_plan.plan.search_interval);
}

// A very hot start gets such a plan.
static void a_list_that_is_pruned_in_every_step_misses_nothing(void **state)
{
    (void)state;
    assert_valid(ALWAYS_PRUNED, 1);
    assert_near(result.verdict.checks[CHECK_INNER_LIST].figure, 0, 0);
}

static void a_hundred_changes_leave_the_memory_level(void **state)
{
    (void)state;
    for (int layout = 0; layout < 3; layout++) {
        assert_valid(layout == 2 ? RESTLESS_SHARED_MESH : RESTLESS, layout == 0 ? 1 : 3);
        print_message("%zu bytes early, and %zu late\n", bytes_early, bytes_late);
        assert_true(last_plan.history.plan_changes >= CHANGES + SETTLING);
        assert_true(bytes_early > 0);
        assert_near(growth, 0, 0);
    }
}

static int lead(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_halo_holds_a_term_that_is_longer_than_the_list),
        cmocka_unit_test(a_term_that_no_halo_holds_is_refused_at_the_start),
        cmocka_unit_test(the_halo_follows_a_term_that_grows),
        cmocka_unit_test(the_lists_follow_a_shrinking_box),
        cmocka_unit_test(a_list_that_is_pruned_in_every_step_misses_nothing),
        cmocka_unit_test(a_hundred_changes_leave_the_memory_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(int argc, char **argv)
{
    return crowd_main(argc, argv, work, lead);
}
