// The verdict passes correct runs, and fails each fault in the check that is meant for it. Run on 3 ranks: two
// domains and a PME rank. All ranks get the same verdict, so they fail together or not at all.
#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "dd/internal.h"
#include "md/rank.h"
#include "output/log.h"
#include "plan/prolate.h"
#include "plan/verlet_buffer.h"
#include "support/cases.h"
#include "support/lattices.h"
#include "support/testing.h"
#include "support/wrap.h"

typedef enum {
    NO_FAULT,
    DROPPED_HALO_FORCES,
    NO_BUFFER,
    NO_INNER_BUFFER,
    NO_CORE,
    SHORT_LISTS_FOR_A_WHILE,
    MISSED_COLLISION,
    WRONG_BONDS,
    WRONG_WATER_FOR_A_WHILE,
    WRONG_MESH,
    WRONG_LAMBDA,
    WRONG_PAIR_SLOPE,
    WRONG_FAR_END,
    WRONG_DIFFERENCES,
    ONE_RANK_SLIGHTLY_WRONG,
    LOST_ATOM,
    DOUBLED_ATOM,
    WRONG_WATER,
    WRONG_SITES,
    LEAKING_ENERGY,
} Fault;

enum { VICTIM = 1 }; // the rank with the fault, where only one has it

static Comm *world;
static Fault fault;
static Simulation *running;
static double cutoff; // of its system

// ---- The faults ----

static bool strikes(Fault which)
{
    return fault == which && comm_rank(world) == VICTIM;
}

static void scale_forces(Stream *stream, int first, int end, float factor)
{
    const size_t bytes = (end - first) * sizeof(Float4);
    Float4 *forces = NEW(Float4, end - first);
    stream_read(stream, forces, running->atoms.force, first * sizeof(Float4), bytes);
    for (int n = 0; n < end - first; n++)
        forces[n] = with_w(vec_scale(factor, xyz(forces[n])), 0);
    stream_write(stream, running->atoms.force, first * sizeof(Float4), forces, bytes);
    free(forces);
}

WRAP(exchange_begin);
void wrapped_exchange_begin(Exchange *exchange, Payload payload)
{
    WRAPPER_RAN(exchange_begin);
    if (strikes(DROPPED_HALO_FORCES) && exchange == running->forces.halo && payload == EXCHANGE_FORCES)
        scale_forces(running->streams.nonlocal, atoms_home_slots(&running->atoms), atoms_slots(&running->atoms), 0);
    real_exchange_begin(exchange, payload);
}

WRAP(verlet_buffer_radius);
double wrapped_verlet_buffer_radius(const VerletBuffer *buffer, int age, double share, double spreading)
{
    WRAPPER_RAN(verlet_buffer_radius);
    return real_verlet_buffer_radius(buffer, fault == NO_BUFFER ? 0 : age, share, fault == NO_CORE ? 0 : spreading);
}

WRAP(nonbonded_set_lists);
static void set_lists(Nonbonded *nonbonded, ListPlan plan)
{
    plan.inner_radius = fault == NO_INNER_BUFFER ? cutoff : plan.inner_radius;
    real_nonbonded_set_lists(nonbonded, plan);
}

void wrapped_nonbonded_set_lists(Nonbonded *nonbonded, ListPlan plan)
{
    WRAPPER_RAN(nonbonded_set_lists);
    set_lists(nonbonded, plan);
}

WRAP(verlet_buffer_largest_spread);
double wrapped_verlet_buffer_largest_spread(const VerletBuffer *buffer, int age, double share, double radius)
{
    WRAPPER_RAN(verlet_buffer_largest_spread);
    return fault == NO_BUFFER || fault == NO_CORE || fault == MISSED_COLLISION
               ? INFINITY
               : real_verlet_buffer_largest_spread(buffer, age, share, radius);
}

// The list of a missed collision is so short that two atoms that approach each other are never in it.
WRAP(nonbonded_sort);
void wrapped_nonbonded_sort(Nonbonded *nonbonded, const UnsortedAtoms *unsorted, const Box *box, Atoms *atoms)
{
    WRAPPER_RAN(nonbonded_sort);
    const Plan *plan = &running->setup.plan;
    const int64_t step = running->outlook.steps;
    const bool too_short = (fault == SHORT_LISTS_FOR_A_WHILE && step >= 300 && step < 500) || fault == MISSED_COLLISION;
    set_lists(nonbonded, (ListPlan){too_short ? cutoff : plan->outer_radius, plan->inner_radius, plan->prune_interval});
    real_nonbonded_sort(nonbonded, unsorted, box, atoms);
}

// So that the check of the forces stands alone.
WRAP(watch_lists);
void wrapped_watch_lists(Watch *watch, const System *system, const Box *box, double extent, ListFindings findings)
{
    WRAPPER_RAN(watch_lists);
    if (fault != MISSED_COLLISION)
        real_watch_lists(watch, system, box, extent, findings);
}

// An atom is knocked aside after one update, and SETTLE mends its water in the next.
WRAP(survey_measure);
void wrapped_survey_measure(Survey *survey)
{
    WRAPPER_RAN(survey_measure);
    if (strikes(WRONG_WATER_FOR_A_WHILE) && running->search_step == 4) {
        Float4 xq;
        stream_read(running->streams.local, &xq, running->atoms.xq, 0, sizeof xq);
        xq.x += 1e-3F;
        stream_write(running->streams.local, running->atoms.xq, 0, &xq, sizeof xq);
    }
    real_survey_measure(survey);
}

// The mesh's forces come out 1% too weak.
WRAP(mesh_set_up);
void wrapped_mesh_set_up(Simulation *s, MeshSite site)
{
    WRAPPER_RAN(mesh_set_up);
    static System changed;
    const System *system = s->system;
    changed = *system;
    changed.settings.epsilon_r *= fault == WRONG_MESH ? 1.01 : 1;
    s->system = &changed;
    real_mesh_set_up(s, site);
    s->system = system;
}

// This call completes a step's forces.
WRAP(sites_spread_forces);
void wrapped_sites_spread_forces(const Sites *sites, bool energies)
{
    WRAPPER_RAN(sites_spread_forces);
    real_sites_spread_forces(sites, energies);
    if (strikes(ONE_RANK_SLIGHTLY_WRONG))
        scale_forces(running->streams.local, 0, atoms_home_slots(&running->atoms), 1.0005F);
    if (strikes(DOUBLED_ATOM)) {
        int id = 0;
        stream_read(running->streams.local, &id, running->atoms.id, sizeof id, sizeof id);
        stream_write(running->streams.local, running->atoms.id, 0, &id, sizeof id);
    }
}

WRAP(domain_starting_atoms);
AtomRecord *wrapped_domain_starting_atoms(const Domain *domain, int *count)
{
    WRAPPER_RAN(domain_starting_atoms);
    AtomRecord *atoms = real_domain_starting_atoms(domain, count);
    *count -= strikes(LOST_ATOM);
    return atoms;
}

WRAP(thermostat_heat);
double wrapped_thermostat_heat(const Thermostat *thermostat)
{
    WRAPPER_RAN(thermostat_heat);
    static int calls;
    const double leak = 0.03 * system_atom_count(running->system); // between the first step and the last
    return real_thermostat_heat(thermostat) + (fault == LEAKING_ENERGY ? leak * calls++ : 0);
}

// These three leave the forces and the energies as they should be.
WRAP(lambdas_collect);
void wrapped_lambdas_collect(Simulation *s, double *sums, Energies *energies)
{
    WRAPPER_RAN(lambdas_collect);
    sums[SUM_SLOPE + LAMBDA_LJ] *= fault == WRONG_PAIR_SLOPE ? 1.01 : 1;
    real_lambdas_collect(s, sums, energies);
}

WRAP(pme_read_far_end);
void wrapped_pme_read_far_end(Pme *pme, double *coulomb, double *dispersion)
{
    WRAPPER_RAN(pme_read_far_end);
    real_pme_read_far_end(pme, coulomb, dispersion);
    *coulomb *= fault == WRONG_FAR_END ? 1.001 : 1;
}

WRAP(perturbed_add_foreign);
void wrapped_perturbed_add_foreign(Perturbed *perturbed, double *differences)
{
    WRAPPER_RAN(perturbed_add_foreign);
    if (!strikes(WRONG_DIFFERENCES))
        real_perturbed_add_foreign(perturbed, differences);
}

// Once the device has its tables, the reference sees other parameters than the kernels.
static void change_parameters(System *system, InteractionType type, double factor)
{
    for (int m = 0; m < system->molecule_type_count; m++)
        if (system->molecule_types[m].interactions[type].count > 0) {
            system->parameters[system->molecule_types[m].interactions[type].item[0].parameters].value[0] *= factor;
            return;
        }
}

// ---- Runs ----

// Destroys the system.
static Verdict verdict_with(Fault which, System *system, int steps, int search_interval)
{
    RunOptions options = run_options_default();
    options.placement.backend = backend_named("cpu");
    options.placement.threads = 1;
    options.placement.mesh_ranks = 1;
    options.steps = steps;
    options.search_interval = search_interval;
    options.tune_mesh = false;
    options.balance = CHOICE_NO; // which follows the clock, and so changes the pairs that a short list misses
    fault = which;
    cutoff = system->settings.cutoff;
    Error error;
    RunResult result;
    running = simulation_create(system, &options, world, &error);
    if (fault == WRONG_WATER || fault == WRONG_SITES)
        change_parameters(system, fault == WRONG_WATER ? INTERACTION_SETTLE : INTERACTION_SITE_3, 1.01);
    if (fault == WRONG_BONDS)
        change_parameters(system, INTERACTION_CONSTRAINT, 1.0175);
    if (fault == WRONG_LAMBDA)
        running->own_system.settings.free_energy.lambda[LAMBDA_LJ] += 0.01;
    if (!running || !simulation_run(running, NULL, &result, &error))
        error_abort("%s", error.message);
    simulation_destroy(running);
    system_destroy(system);
    comm_broadcast(world, 0, &result.verdict, sizeof result.verdict);
    if (comm_rank(world) == 0)
        log_verdict(stdout, &result.verdict, true);
    return result.verdict;
}

#define assert_outcome(verdict, kind, expected) assert_int_equal((verdict).checks[kind].outcome, expected)

static System *water(void)
{
    Error error;
    return input_read_case("water", &error);
}

// As a user's file is: with no stored energy, so that its drift is only a warning.
static System *water_file(void)
{
    System *system = water();
    system->stored_energy = 0;
    return system;
}

static System *ligand(void)
{
    Error error;
    return input_read_case("ligand", &error);
}

static System *gas(void)
{
    System *system = lattice_system(CONTENTS_ARGON, (int[]){4, 4, 4}, 2.5, 1);
    system->settings.dt = 0.005;
    system->settings.cutoff = system->settings.lj_cutoff = 1;
    return system;
}

static System *argon(void)
{
    System *system = synthetic_system(&(Recipe){.box = box_rectangular(3), .contents = CONTENTS_ARGON});
    system->settings.dt = 0.02;
    return system;
}

static System *mixture(int order)
{
    return synthetic_system(&(Recipe){.seed = order,
                                      .box = box_triclinic(2.3),
                                      .table = TABLE_LORENTZ_BERTHELOT,
                                      .mesh_order = order,
                                      .mesh_spacing = 0.2, // so coarse that Ewald's sum itself would be far off
                                      .every_term = true,
                                      .anchors_scale = order % 2,
                                      .sites = true,
                                      .all_bonds = true});
}

// ---- Tests ----

static void a_built_in_case_passes(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(NO_FAULT, water(), 100, 100);
    assert_true(verdict.valid);
    for (CheckKind kind = 0; kind < CHECK_COUNT; kind++)
        assert_outcome(verdict, kind,
                       kind == CHECK_SITES || kind == CHECK_DRIFT || kind == CHECK_DHDL ? OUTCOME_NOT_JUDGED
                                                                                        : OUTCOME_PASSED);
}

static void every_term_site_and_mesh_passes_in_a_changing_cell(void **state)
{
    (void)state;
    for (int order = 4; order <= 7; order++) {
        const bool prolate = order == 7;
        System *system = mixture(prolate ? 4 : order);
        Settings *settings = &system->settings;
        settings->lj_mesh = prolate ? LJ_MESH_NONE : (LjMesh)(order - 4);
        settings->lj_ewald_tolerance = 1e-3;
        settings->barostat = BAROSTAT_BERENDSEN;
        settings->barostat_interval = 2;
        settings->barostat_time = 1;
        for (int d = 0; d < 3; d++) {
            settings->pressure[d] = 8000;
            settings->compressibility[d] = 4.5e-5;
        }
        Error error;
        assert_true(input_replicate(system, (int[]){2, 1, 1}, &error) && (!prolate || prolate_adopt(system, &error)));
        const Verdict verdict = verdict_with(NO_FAULT, system, 6, 5);
        for (CheckKind kind = 0; kind <= CHECK_SITES; kind++)
            assert_outcome(verdict, kind, OUTCOME_PASSED);
        assert_outcome(verdict, CHECK_FIRST_ENERGY, OUTCOME_NOT_JUDGED);
    }
}

// Their forces jump there, and the run's rounding picks a side.
static void atoms_on_the_planes_of_a_prolate_grid_pass(void **state)
{
    (void)state;
    System *system = synthetic_system(
        &(Recipe){.box = box_rectangular(2.3), .contents = CONTENTS_WATER, .mesh_order = 4, .mesh_spacing = 0.3});
    Error error;
    assert_true(prolate_adopt(system, &error));
    const double spacing = system->box.vector[0][0] / system->settings.mesh[0];
    for (int oxygen = 0; oxygen < system->tile_atoms; oxygen += 3) {
        const double off_plane = remainder(system->x[oxygen][0], spacing);
        for (int i = oxygen; i < oxygen + 3 && fabs(off_plane) < 0.03; i++)
            system->x[i][0] -= off_plane;
    }
    system->settings.continuation = true;
    const Verdict verdict = verdict_with(NO_FAULT, system, 0, 1);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_PASSED);
    assert_outcome(verdict, CHECK_WORST_FORCE, OUTCOME_PASSED);
}

static void dropped_halo_forces_fail(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(DROPPED_HALO_FORCES, water(), 2, 10);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_FAILED);
    assert_outcome(verdict, CHECK_WORST_FORCE, OUTCOME_FAILED);
}

static void a_list_with_no_buffer_fails(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(NO_BUFFER, water(), 320, 100);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_FAILED);
    assert_outcome(verdict, CHECK_MISSED_ENERGY, OUTCOME_FAILED);
}

static void an_inner_list_with_no_buffer_fails(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(NO_INNER_BUFFER, water_file(), 100, 50);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_INNER_LIST, OUTCOME_FAILED);
}

// One missed collision decides. It comes near step 1,100, before rounding has set the trajectories apart.
static void a_buffer_that_knows_no_core_fails_in_a_gas(void **state)
{
    (void)state;
    assert_outcome(verdict_with(NO_FAULT, gas(), 2000, 400), CHECK_MISSED_ENERGY, OUTCOME_PASSED);
    const Verdict verdict = verdict_with(NO_CORE, gas(), 2000, 400);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_MISSED_ENERGY, OUTCOME_FAILED);
}

static void a_fault_of_the_lists_that_has_passed_fails(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(SHORT_LISTS_FOR_A_WHILE, water_file(), 1000, 100);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_PASSED);
    assert_non_null(strstr(verdict.checks[CHECK_MISSED_ENERGY].note, "in steps 321 to 520"));
}

// Two atoms of a gas at rest fly at each other through a face of the cell, and are 0.25 nm apart at the last step.
static void a_missed_collision_is_no_part_of_its_own_limit(void **state)
{
    (void)state;
    System *system = gas();
    const int steps = 400;
    const double speed = 1, apart = 0.25 + speed * steps * system->settings.dt;
    set_temperature(system, 0);
    set_thermostat(system, 300, 1e9); // for which the lists are planned
    system->settings.thermostat_interval = 2 * steps;
    memcpy(system->x[1], (double[]){system->x[0][0] - apart, system->x[0][1], system->x[0][2]}, sizeof *system->x);
    system->x[3 * 64][1] += 1.2; // out of their way
    system->v[1][0] = speed;
    const Check worst = verdict_with(MISSED_COLLISION, system, steps, 200).checks[CHECK_WORST_FORCE];
    assert_true(worst.figure > 500 && worst.limit < 1);
}

// Two ions without LJ fly towards each other, with a list that the input fixes. They end 0.55 nm apart, which is well
// below the deepest layer, and were `apart` at the last search.
static Check worst_force_of_a_fly_by(Fault which, double apart)
{
    System *system = gas();
    Settings *settings = &system->settings;
    const int steps = 400, life = 200;
    settings->buffer_tolerance = -1;
    settings->list_radius = 1.2;
    settings->search_interval = life;
    const double speed = (apart - 0.55) / (life * settings->dt);
    memset(system->lj, 0, sizeof *system->lj * system->lj_types * system->lj_types);
    system->topology[0].charge = 0.1;
    set_temperature(system, 0);
    const double start = 0.55 + speed * steps * settings->dt;
    memcpy(system->x[1], (double[]){system->x[0][0] - start, system->x[0][1], system->x[0][2]}, sizeof *system->x);
    system->x[3 * 64][1] += 1.2; // out of their way
    system->v[1][0] = speed;
    return verdict_with(which, system, steps, 0).checks[CHECK_WORST_FORCE];
}

static void a_deep_pair_may_be_missed_only_if_it_was_beyond_the_list(void **state)
{
    (void)state;
    const Check beyond = worst_force_of_a_fly_by(NO_CORE, 1.3);
    assert_true(beyond.figure > 2 && beyond.outcome == OUTCOME_PASSED);
    const Check within = worst_force_of_a_fly_by(MISSED_COLLISION, 1.1);
    assert_true(within.figure > 2 && within.outcome == OUTCOME_FAILED);
}

static void wrong_mesh_forces_fail(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(WRONG_MESH, water(), 2, 10);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_FAILED);
}

// Only the 34 perturbed atoms and their neighbours feel it.
static void a_slightly_wrong_lambda_fails(void **state)
{
    assert_outcome(verdict_with(WRONG_LAMBDA, ligand(), 2, 10), CHECK_WORST_FORCE, OUTCOME_FAILED);
}

static void a_wrong_dhdl_fails_though_the_forces_are_right(void **state)
{
    const Verdict sound = verdict_with(NO_FAULT, ligand(), 0, 10);
    assert_true(sound.valid);
    assert_outcome(sound, CHECK_DHDL, OUTCOME_PASSED);
    static const char *const named[] = {"dVvdw/dl", "dVcoul/dl", "the difference to state"};
    for (Fault which = WRONG_PAIR_SLOPE; which <= WRONG_DIFFERENCES; which++) {
        const Verdict verdict = verdict_with(which, ligand(), 0, 10);
        assert_false(verdict.valid);
        assert_outcome(verdict, CHECK_WORST_FORCE, OUTCOME_PASSED);
        assert_outcome(verdict, CHECK_DHDL, OUTCOME_FAILED);
        assert_non_null(strstr(verdict.checks[CHECK_DHDL].note, named[which - WRONG_PAIR_SLOPE]));
    }
}

static void a_slightly_wrong_rank_is_named(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(ONE_RANK_SLIGHTLY_WRONG, water(), 2, 10);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_FAILED);
    assert_int_equal(verdict.checks[CHECK_FORCES].rank, VICTIM);
    assert_non_null(strstr(verdict.checks[CHECK_FORCES].note, "rank 1 on "));
    assert_non_null(strstr(verdict.checks[CHECK_FORCES].note, "1 of 2 domains"));
}

static void a_lost_or_doubled_atom_fails(void **state)
{
    (void)state;
    for (Fault which = LOST_ATOM; which <= DOUBLED_ATOM; which++) {
        const Verdict verdict = verdict_with(which, argon(), 0, 2);
        assert_false(verdict.valid);
        assert_outcome(verdict, CHECK_ATOMS, OUTCOME_FAILED);
        assert_near(verdict.checks[CHECK_ATOMS].figure, 1, 0);
    }
}

static void wrong_shapes_fail(void **state)
{
    (void)state;
    assert_outcome(verdict_with(WRONG_WATER, mixture(4), 1, 5), CHECK_CONSTRAINTS, OUTCOME_FAILED);
    assert_outcome(verdict_with(WRONG_SITES, mixture(4), 1, 5), CHECK_SITES, OUTCOME_FAILED);
    assert_outcome(verdict_with(WRONG_BONDS, mixture(4), 1, 5), CHECK_CONSTRAINTS, OUTCOME_FAILED);

    const Check passing = verdict_with(WRONG_WATER_FOR_A_WHILE, water_file(), 30, 10).checks[CHECK_CONSTRAINTS];
    assert_int_equal(passing.outcome, OUTCOME_FAILED);
    assert_non_null(strstr(passing.note, "step 13, rank 1"));
}

static void drift_fails_a_built_in_case_and_warns_of_a_file(void **state)
{
    (void)state;
    assert_outcome(verdict_with(NO_FAULT, argon(), 100, 10), CHECK_DRIFT, OUTCOME_PASSED);
    assert_outcome(verdict_with(NO_FAULT, argon(), 99, 10), CHECK_DRIFT, OUTCOME_NOT_JUDGED);
    assert_outcome(verdict_with(LEAKING_ENERGY, argon(), 20, 10), CHECK_DRIFT, OUTCOME_WARNING);
    Verdict verdict = verdict_with(LEAKING_ENERGY, argon(), 100, 10);
    assert_outcome(verdict, CHECK_DRIFT, OUTCOME_WARNING);
    assert_true(verdict.valid);

    System *system = argon();
    system->stored_energy = 1e5;
    verdict = verdict_with(LEAKING_ENERGY, system, 100, 10);
    assert_outcome(verdict, CHECK_DRIFT, OUTCOME_FAILED);
    assert_outcome(verdict, CHECK_FIRST_ENERGY, OUTCOME_FAILED);
    assert_outcome(verdict, CHECK_LAST_ENERGY, OUTCOME_FAILED);
}

int main(int argc, char **argv)
{
    if (argc == 2)
        cmocka_set_test_filter(argv[1]);
    world = comm_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_built_in_case_passes),
        cmocka_unit_test(every_term_site_and_mesh_passes_in_a_changing_cell),
        cmocka_unit_test(atoms_on_the_planes_of_a_prolate_grid_pass),
        cmocka_unit_test(dropped_halo_forces_fail),
        cmocka_unit_test(a_list_with_no_buffer_fails),
        cmocka_unit_test(an_inner_list_with_no_buffer_fails),
        cmocka_unit_test(a_buffer_that_knows_no_core_fails_in_a_gas),
        cmocka_unit_test(a_fault_of_the_lists_that_has_passed_fails),
        cmocka_unit_test(a_missed_collision_is_no_part_of_its_own_limit),
        cmocka_unit_test(a_deep_pair_may_be_missed_only_if_it_was_beyond_the_list),
        cmocka_unit_test(wrong_mesh_forces_fail),
        cmocka_unit_test(a_slightly_wrong_lambda_fails),
        cmocka_unit_test(a_wrong_dhdl_fails_though_the_forces_are_right),
        cmocka_unit_test(a_slightly_wrong_rank_is_named),
        cmocka_unit_test(a_lost_or_doubled_atom_fails),
        cmocka_unit_test(wrong_shapes_fail),
        cmocka_unit_test(drift_fails_a_built_in_case_and_warns_of_a_file),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wrappers_pool(world, argc == 2);
    comm_finish(world);
    return failures;
}
