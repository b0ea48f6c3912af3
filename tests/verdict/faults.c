// The verdict passes correct runs, and fails each fault in the check that is meant for it. Run on 3 ranks: two
// domains and a PME rank. All ranks get the same verdict, so they fail together or not at all.
#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "dd/internal.h"
#include "io/input.h"
#include "md/rank.h"
#include "plan/verlet_buffer.h"
#include "report/verdict.h"
#include "support/systems.h"
#include "support/testing.h"
#include "verdict/wrap.h"

typedef enum {
    NO_FAULT,
    DROPPED_HALO_FORCES,
    NO_BUFFER,
    WRONG_MESH,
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
void wrapped_exchange_begin(Exchange *exchange, Cargo cargo)
{
    if (strikes(DROPPED_HALO_FORCES) && exchange == running->halo && cargo == EXCHANGE_FORCES)
        scale_forces(running->nonlocal, atoms_home_slots(&running->atoms), atoms_slots(&running->atoms), 0);
    real_exchange_begin(exchange, cargo);
}

WRAP(verlet_buffer_radius);
double wrapped_verlet_buffer_radius(const VerletBuffer *buffer, int age, double tolerance)
{
    return real_verlet_buffer_radius(buffer, fault == NO_BUFFER ? 0 : age, tolerance);
}

// The mesh's forces come out 1% too weak.
WRAP(mesh_set_up);
void wrapped_mesh_set_up(Simulation *s)
{
    static System changed;
    const System *system = s->system;
    changed = *system;
    changed.settings.epsilon_r *= fault == WRONG_MESH ? 1.01 : 1;
    s->system = &changed;
    real_mesh_set_up(s);
    s->system = system;
}

// This call completes a step's forces.
WRAP(sites_spread_forces);
void wrapped_sites_spread_forces(const Sites *sites, bool energies)
{
    real_sites_spread_forces(sites, energies);
    if (strikes(ONE_RANK_SLIGHTLY_WRONG))
        scale_forces(running->local, 0, atoms_home_slots(&running->atoms), 1.0005F);
    if (strikes(DOUBLED_ATOM)) {
        int id = 0;
        stream_read(running->local, &id, running->atoms.id, sizeof id, sizeof id);
        stream_write(running->local, running->atoms.id, 0, &id, sizeof id);
    }
}

WRAP(domain_starting_atoms);
AtomRecord *wrapped_domain_starting_atoms(const Domain *domain, int *count)
{
    AtomRecord *atoms = real_domain_starting_atoms(domain, count);
    *count -= strikes(LOST_ATOM);
    return atoms;
}

WRAP(thermostat_heat);
double wrapped_thermostat_heat(const VelocityCoupling *thermostat)
{
    static int calls;
    const double leak = 0.03 * system_atom_count(running->system); // between the first step and the last
    return real_thermostat_heat(thermostat) + (fault == LEAKING_ENERGY ? leak * calls++ : 0);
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
    options.backend = backend_named("cpu");
    options.threads = 1;
    options.mesh_ranks = 1;
    options.steps = steps;
    options.search_interval = search_interval;
    options.tune_mesh = false;
    fault = which;
    Error error;
    RunResult result;
    running = simulation_create(system, &options, world, &error);
    if (fault == WRONG_WATER || fault == WRONG_SITES)
        change_parameters(system, fault == WRONG_WATER ? INTERACTION_SETTLE : INTERACTION_SITE_3, 1.01);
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
        assert_outcome(verdict, kind, kind == CHECK_SITES || kind == CHECK_DRIFT ? OUTCOME_NOT_JUDGED : OUTCOME_PASSED);
}

static void every_term_site_and_mesh_passes_in_a_changing_cell(void **state)
{
    (void)state;
    for (int order = 4; order <= 6; order++) {
        System *system = mixture(order);
        Settings *settings = &system->settings;
        settings->lj_mesh = (LjMesh)(order - 4);
        settings->lj_ewald_tolerance = 1e-3;
        settings->barostat = BAROSTAT_BERENDSEN;
        settings->barostat_interval = 2;
        settings->barostat_time = 1;
        for (int d = 0; d < 3; d++) {
            settings->pressure[d] = 8000;
            settings->compressibility[d] = 4.5e-5;
        }
        Error error;
        assert_true(input_replicate(system, (int[]){2, 1, 1}, &error));
        const Verdict verdict = verdict_with(NO_FAULT, system, 6, 5);
        for (CheckKind kind = 0; kind <= CHECK_SITES; kind++)
            assert_outcome(verdict, kind, OUTCOME_PASSED);
        assert_outcome(verdict, CHECK_FIRST_ENERGY, OUTCOME_NOT_JUDGED);
    }
}

static void dropped_halo_forces_fail(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(DROPPED_HALO_FORCES, water(), 2, 10);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_FAILED);
    assert_outcome(verdict, CHECK_WORST_FORCE, OUTCOME_FAILED);
}

// On an even schedule, this run's last step would have a fresh list.
static void a_list_with_no_buffer_fails(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(NO_BUFFER, water(), 100, 100);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_FAILED);
}

static void wrong_mesh_forces_fail(void **state)
{
    (void)state;
    const Verdict verdict = verdict_with(WRONG_MESH, water(), 2, 10);
    assert_false(verdict.valid);
    assert_outcome(verdict, CHECK_FORCES, OUTCOME_FAILED);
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
        const Verdict verdict = verdict_with(which, argon(), 1, 2);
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
}

static void drift_fails_a_built_in_case_and_warns_of_a_file(void **state)
{
    (void)state;
    assert_outcome(verdict_with(NO_FAULT, argon(), 100, 10), CHECK_DRIFT, OUTCOME_PASSED);
    assert_outcome(verdict_with(LEAKING_ENERGY, argon(), 99, 10), CHECK_DRIFT, OUTCOME_NOT_JUDGED);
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

int main(void)
{
    world = comm_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_built_in_case_passes),
        cmocka_unit_test(every_term_site_and_mesh_passes_in_a_changing_cell),
        cmocka_unit_test(dropped_halo_forces_fail),
        cmocka_unit_test(a_list_with_no_buffer_fails),
        cmocka_unit_test(wrong_mesh_forces_fail),
        cmocka_unit_test(a_slightly_wrong_rank_is_named),
        cmocka_unit_test(a_lost_or_doubled_atom_fails),
        cmocka_unit_test(wrong_shapes_fail),
        cmocka_unit_test(drift_fails_a_built_in_case_and_warns_of_a_file),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    comm_finish(world);
    return failures;
}
