// The step: leap-frog, constraints, the thermostat and motion removal.
#include "core/memory.h"
#include "core/units.h"
#include "support/runs.h"

static System *mixture(int mesh_order)
{
    return synthetic_system(&(Recipe){.seed = 3, .box = box_triclinic(2), .mesh_order = mesh_order});
}

static void settle_down(System *system, int steps)
{
    Trajectory run = runs_integrate(system, runs_options(), NULL, steps);
    runs_continue_from(system, &run);
    trajectory_free(&run);
}

static void set_thermostat(System *system, double temperature, double time, int interval)
{
    system->settings.thermostat = THERMOSTAT_V_RESCALE;
    system->settings.temperature_groups[0].temperature = temperature;
    system->settings.temperature_groups[0].time = time;
    system->settings.thermostat_interval = interval;
}

static double length(const double a[3])
{
    return hypot(a[0], hypot(a[1], a[2]));
}

// ---- Conservation ----

static double largest_change(const Trajectory *run, Term term)
{
    double change = 0;
    for (int n = 0; n < run->frames; n++) {
        assert_true(isfinite(run->frame[n].term[term]));
        change = fmax(change, fabs(run->frame[n].term[term] - run->frame[0].term[term]));
    }
    return change;
}

// Leap-frog misjudges the energy of an oscillator by up to (omega dt)^2/4 of its kinetic energy. Hydrogens, which hold
// half of that, bend and librate at about 200/ps.
static double conservation_limit(const System *system, const Trajectory *run)
{
    return pow(200 * system->settings.dt, 2) / 4 * run->result.mean.term[TERM_KINETIC] / 2;
}

// The error must be small, and be the integrator's own: half the step leaves a quarter of it.
static void energy_is_conserved(void **state)
{
    for (int order = 0; order <= 4; order += 4) {
        double error[2];
        for (int halved = 0; halved < 2; halved++) {
            System *system = mixture(order);
            system->settings.dt = halved ? 0.0005 : 0.001;
            system->settings.energy_interval = system->settings.log_interval = 5 << halved;
            system->settings.buffer_tolerance = 1e-4;
            Trajectory run = runs_integrate(system, runs_options(), NULL, 200 << halved);
            error[halved] = largest_change(&run, TERM_TOTAL);
            print_message("dt %g: the energy strays by %.3g kJ/mol\n", system->settings.dt, error[halved]);
            assert_near(error[halved], 0, conservation_limit(system, &run));
            assert_true(largest_change(&run, TERM_POTENTIAL) > 20 * conservation_limit(system, &run));
            trajectory_free(&run);
            system_destroy(system);
        }
        assert_near(error[1] / error[0], 0.25, 0.125);
    }
}

// The kinetic energy of a step is the mean over two half steps, between which the thermostat acts, so the conserved
// energy is right only in the steps where it does not.
static void thermostat_accounts_for_its_work(void **state)
{
    System *system = mixture(4);
    system->settings.dt = 0.0005;
    system->settings.buffer_tolerance = 1e-4;
    set_thermostat(system, 900, 0.1, 10);
    Trajectory run = runs_integrate(system, runs_options(), NULL, 300);
    const double limit = conservation_limit(system, &run);
    print_message("The conserved energy strays by %.3g kJ/mol, and the total by %.3g\n",
                  largest_change(&run, TERM_CONSERVED), largest_change(&run, TERM_TOTAL));
    assert_near(largest_change(&run, TERM_CONSERVED), 0, limit);
    assert_true(largest_change(&run, TERM_TOTAL) > 100 * limit);
    trajectory_free(&run);
    system_destroy(system);
}

// ---- Constraints ----

// Checks the lengths at x - time * v.
static void assert_constraints_hold(const System *system, const Trajectory *run, double time, double lincs_limit)
{
    for (int b = 0, first = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        for (int copy = 0; copy < system->blocks[b].copies; copy++, first += type->atoms)
            for (InteractionType t = INTERACTION_CONSTRAINT; t <= INTERACTION_SETTLE; t++)
                for (int n = 0; n < type->interactions[t].count; n++) {
                    const Interaction *item = &type->interactions[t].item[n];
                    const bool water = t == INTERACTION_SETTLE;
                    for (int side = 0; side < (water ? 3 : 1); side++) {
                        const int i = first + item->atom[side], j = first + item->atom[(side + 1) % 3];
                        double bond[3];
                        runs_separation(system, run->x[i], run->x[j], bond);
                        for (int d = 0; d < 3; d++)
                            bond[d] -= time * (run->v[i][d] - run->v[j][d]);
                        const double want = system->parameters[item->parameters].value[side == 1];
                        assert_near(length(bond), want, 2 * POSITION_ERROR + (water ? 0 : lincs_limit * want));
                    }
                }
    }
}

// A fast bond turns by 0.15 rad in a step and so lengthens by 1%. LINCS's one correction for that leaves its square.
static const double lincs_error = 1e-4;

static void constraints_hold_through_a_run(void **state)
{
    System *system = mixture(0);
    Trajectory run = runs_integrate(system, runs_options(), NULL, 100);
    assert_constraints_hold(system, &run, 0, lincs_error);
    assert_constraints_hold(system, &run, system->settings.dt, lincs_error);
    trajectory_free(&run);
    system_destroy(system);
}

static void start_is_constrained_unless_continued(void **state)
{
    System *system = mixture(0);
    uint64_t random = 1;
    for (int i = 0; i < system->tile_atoms; i++)
        for (int d = 0; d < 3; d++)
            system->x[i][d] += random_between(&random, -0.001, 0.001);
    Trajectory run = runs_integrate(system, runs_options(), NULL, 0);
    assert_constraints_hold(system, &run, 0, lincs_error);
    assert_constraints_hold(system, &run, system->settings.dt, lincs_error);
    trajectory_free(&run);

    system->settings.continuation = true;
    run = runs_integrate(system, runs_options(), NULL, 0);
    for (int i = 0; i < system->tile_atoms; i++) {
        double moved[3];
        runs_separation(system, run.x[i], system->x[i], moved);
        assert_near(length(moved), 0, POSITION_ERROR);
        for (int d = 0; d < 3; d++)
            assert_near(run.v[i][d], system->v[i][d], FLT_EPSILON * fabs(system->v[i][d]));
    }
    trajectory_free(&run);
    system_destroy(system);
}

// ---- One step, retraced ----

// The system holds x(0) and v(-1/2), and a run of one step gives x(1) and v(1/2). What the reference's forces do not
// explain of the change in velocity is the force of the constraints, which must have no sum and no torque in any group.
static void one_step_matches_an_independent_computation(void **state)
{
    System *system = mixture(0);
    settle_down(system, 20);
    Trajectory run = runs_integrate(system, runs_options(), NULL, 1);
    const Forces exact = runs_reference(system);
    const Limits limits = limits_of_rounding(system, &exact);
    const int atoms = system->tile_atoms;
    const double dt = system->settings.dt;
    int *indices = system_topology_indices(system);

    double kinetic = 0, virial[3][3] = {{0}};
    double(*sum)[3] = memory_allocate(atoms, sizeof *sum), (*torque)[3] = memory_allocate(atoms, sizeof *torque);
    for (int i = 0; i < atoms; i++) {
        const int leader = runs_leader(system, indices, i);
        const double mass = system->topology[indices[i]].mass, *before = system->v[i], *after = run.v[i];
        double moved[3], arm[3], force[3];
        runs_separation(system, run.x[i], system->x[i], moved);
        runs_separation(system, system->x[i], system->x[leader], arm);
        for (int d = 0; d < 3; d++) {
            assert_near(moved[d], dt * after[d], POSITION_ERROR);
            kinetic += mass * (before[d] * before[d] + after[d] * after[d]) / 4;
            force[d] = mass * (after[d] - before[d]) / dt - exact.f[i][d];
        }
        for (int d = 0; d < 3; d++) {
            sum[leader][d] += force[d];
            torque[leader][d] += arm[(d + 1) % 3] * force[(d + 2) % 3] - arm[(d + 2) % 3] * force[(d + 1) % 3];
            for (int e = 0; e < 3; e++)
                virial[d][e] -= arm[d] * force[e] / 2;
        }
    }
    // Constraints find their force from a displacement, in which a rounding is worth mass/dt^2.
    const double hydrogen_error = limits.force + POSITION_ERROR / (dt * dt), group_mass = 18, arm = 0.11;
    for (int i = 0; i < atoms; i++) {
        assert_near(length(sum[i]), 0, group_mass * hydrogen_error);
        assert_near(length(torque[i]), 0, 4 * arm * hydrogen_error);
    }

    const Energies *got = &run.result.first;
    const double virial_limit = limits.virial + arm / 2 * hydrogen_error * sqrt(atoms), relative = 8 * FLT_EPSILON;
    double trace = 0;
    for (int d = 0; d < 3; d++) {
        for (int e = 0; e < 3; e++)
            assert_near(got->virial[d][e], exact.energies.virial[d][e] + virial[d][e], virial_limit);
        trace += exact.energies.virial[d][d] + virial[d][d];
    }
    const double temperature = 2 * kinetic / (BOLTZMANN * system->settings.degrees_of_freedom);
    const double to_bar = 2 * BAR_PER_ENERGY_DENSITY / box_volume(&system->box);
    assert_near(got->term[TERM_KINETIC], kinetic, relative * kinetic);
    assert_near(got->term[TERM_TEMPERATURE], temperature, relative * temperature);
    assert_near(got->term[TERM_PRESSURE], to_bar * (kinetic - trace) / 3, to_bar * virial_limit);
    assert_near(got->term[TERM_TOTAL], exact.energies.term[TERM_POTENTIAL] + kinetic,
                limits.term[TERM_POTENTIAL] + relative * kinetic);
    assert_true(got->term[TERM_CONSTRAINT_RMSD] > 0 && got->term[TERM_CONSTRAINT_RMSD] < lincs_error);

    free(sum);
    free(torque);
    free(indices);
    free(exact.f);
    trajectory_free(&run);
    system_destroy(system);
}

// ---- The thermostat and motion removal ----

static void v_rescale_heats_a_system_at_rest(void **state)
{
    System *system = mixture(0);
    for (int i = 0; i < system->tile_atoms; i++)
        system->v[i][0] = system->v[i][1] = system->v[i][2] = 0;
    set_thermostat(system, 350, 0.005, 5);
    Trajectory run = runs_integrate(system, runs_options(), NULL, 200);
    assert_near(run.result.last.term[TERM_TEMPERATURE], 350, 4 * 350 * sqrt(2 / system->settings.degrees_of_freedom));
    trajectory_free(&run);
    system_destroy(system);
}

static void centre_velocity(const System *system, double (*v)[3], double velocity[3])
{
    int *indices = system_topology_indices(system);
    const double mass = system_totals(system).mass;
    for (int d = 0; d < 3; d++) {
        velocity[d] = 0;
        for (int i = 0; i < system->tile_atoms; i++)
            velocity[d] += system->topology[indices[i]].mass / mass * v[i][d];
    }
    free(indices);
}

// Without a mesh the forces sum to 0, so only removal changes the momentum.
static void motion_is_removed_when_due(void **state)
{
    const struct {
        int interval, steps;
        bool continuation, removed;
    } cases[] = {{0, 12, false, false}, {10, 0, false, true}, {10, 7, true, false}, {10, 8, true, true}};
    System *system = mixture(0);
    system->settings.first_step = 3;
    for (int i = 0; i < system->tile_atoms; i++)
        for (int d = 0; d < 3; d++)
            system->v[i][d] += 0.1 * (d + 1);
    double before[3], after[3];
    centre_velocity(system, system->v, before);
    for (int n = 0; n < LENGTH(cases); n++) {
        system->settings.motion_removal_interval = cases[n].interval;
        system->settings.continuation = cases[n].continuation;
        Trajectory run = runs_integrate(system, runs_options(), NULL, cases[n].steps);
        centre_velocity(system, run.v, after);
        // Each step's constraints add a random POSITION_ERROR/dt to each velocity.
        const double limit = POSITION_ERROR / system->settings.dt * sqrt((cases[n].steps + 1.0) / system->tile_atoms);
        for (int d = 0; d < 3; d++)
            assert_near(after[d], cases[n].removed ? 0 : before[d], limit);
        trajectory_free(&run);
    }
    system_destroy(system);
}

// ---- Threads ----

// The shares change from run to run, and with them the order of the sums. Few steps let that grow little.
static void threads_change_only_the_rounding(void **state)
{
    const Recipe recipes[] = {{.box = box_triclinic(2.2), .mesh_order = 4, .every_term = true, .two_groups = true},
                              {.box = box_rectangular(2.2), .sites = true, .all_bonds = true}};
    const int counts[] = {2, 3, 7, 16}, steps = 6;
    for (int r = 0; r < LENGTH(recipes); r++) {
        System *system = synthetic_system(&recipes[r]);
        set_thermostat(system, 300, 0.1, 2);
        RunOptions options = runs_options();
        options.placement.threads = 1;
        options.search_interval = 4;
        const Forces want = runs_evaluate(system, options, NULL);
        const Limits limits = limits_of_rounding(system, &want);
        Trajectory alone = runs_integrate(system, options, NULL, steps);
        for (int n = 0; n < LENGTH(counts); n++) {
            options.placement.threads = counts[n];
            const Forces got = runs_evaluate(system, options, NULL);
            assert_forces_agree(system, &got, &want, &limits);
            Trajectory run = runs_integrate(system, options, NULL, steps);
            for (int i = 0; i < system->tile_atoms; i++) {
                double apart[3];
                runs_separation(system, run.x[i], alone.x[i], apart);
                assert_near(length(apart), 0, steps * POSITION_ERROR);
            }
            const double kinetic = alone.result.last.term[TERM_KINETIC];
            assert_near(run.result.last.term[TERM_KINETIC], kinetic, 1e-5 * kinetic);
            trajectory_free(&run);
            free(got.f);
        }
        trajectory_free(&alone);
        free(want.f);
        system_destroy(system);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(energy_is_conserved),
        cmocka_unit_test(thermostat_accounts_for_its_work),
        cmocka_unit_test(constraints_hold_through_a_run),
        cmocka_unit_test(start_is_constrained_unless_continued),
        cmocka_unit_test(one_step_matches_an_independent_computation),
        cmocka_unit_test(v_rescale_heats_a_system_at_rest),
        cmocka_unit_test(motion_is_removed_when_due),
        cmocka_unit_test(threads_change_only_the_rounding),
    };
    const int status = runs_configure(argc, argv);
    return status ? status : cmocka_run_group_tests(tests, NULL, NULL);
}
