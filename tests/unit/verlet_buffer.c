#include "plan/verlet_buffer.h"

#include <string.h>

#include "core/memory.h"
#include "core/splitting.h"
#include "core/units.h"
#include "nbnxm/potential.h"
#include "support/lattices.h"
#include "support/testing.h"

static double margin_at(const System *system, int age, double tolerance, double spreading)
{
    Conditions conditions = conditions_at_start(system);
    conditions.temperature = 300;
    VerletBuffer *buffer = verlet_buffer_create(system, &conditions);
    const double radius = verlet_buffer_radius(buffer, age, tolerance / system->settings.buffer_tolerance, spreading);
    verlet_buffer_destroy(buffer);
    return radius - system->settings.cutoff;
}

static double margin(const System *system, int age, double tolerance)
{
    return margin_at(system, age, tolerance, 0);
}

static void radius_follows_age_and_tolerance(void **state)
{
    System *system = synthetic_system(&(Recipe){.box = box_triclinic(2), .mesh_order = 4});
    assert_near(margin(system, 0, 1e-9), 0, 0);
    assert_near(margin(system, 10, 1e3), 0, 0);
    for (int age = 5; age < 200; age *= 2) {
        assert_true(margin(system, 2 * age, 0.005) > margin(system, age, 0.005));
        assert_true(margin(system, age, 0.0005) > margin(system, age, 0.005));
    }
    system_destroy(system);
}

static void the_first_temperature_is_the_hotter_of_the_thermostats_and_the_velocities(void **state)
{
    System *system = synthetic_system(&(Recipe){.box = box_rectangular(3), .contents = CONTENTS_ARGON});
    for (int i = 0; i < system->tile_atoms; i++)
        for (int d = 0; d < 3; d++)
            system->v[i][d] = sqrt(BOLTZMANN * 100 / system->topology[0].mass);
    assert_near(conditions_at_start(system).temperature, 100, 1e-9);
    set_thermostat(system, 2, 1);
    assert_near(conditions_at_start(system).temperature, 100, 1e-9);
    set_thermostat(system, 500, 1);
    assert_near(conditions_at_start(system).temperature, 500, 0);

    system->settings.temperature_group_count = 2;
    system->settings.temperature_groups[1] = (TemperatureGroup){.temperature = 600, .time = 1};
    assert_near(conditions_at_start(system).temperature, 600, 0);
    system->settings.temperature_groups[1].time = -1; // not coupled
    assert_near(conditions_at_start(system).temperature, 500, 0);

    system->settings.thermostat = THERMOSTAT_NONE;
    memset(system->v, 0, system->tile_atoms * sizeof *system->v);
    assert_near(conditions_at_start(system).temperature, 300, 0);
    system_destroy(system);
}

static void no_tolerance_lets_a_gas_collide_unlisted(void **state)
{
    System *system = lattice_system(CONTENTS_ARGON, (int[]){4, 4, 4}, 3, 1);
    const double spreading = 0.35, time = 400 * system->settings.dt;
    assert_near(margin(system, 400, 1), 0, 0);
    assert_near(system->settings.cutoff + margin_at(system, 400, 1, spreading), 0.4 + 6 * spreading * time, 0.001);
    system_destroy(system);
}

static void sites_and_constrained_bonds_have_finite_speeds(void **state)
{
    double margins[2];
    for (int varied = 0; varied < 2; varied++) {
        System *system = synthetic_system(&(Recipe){.box = box_rectangular(2.2), .sites = varied, .all_bonds = varied});
        margins[varied] = margin(system, 20, 1e-3);
        system_destroy(system);
    }
    assert_true(margins[1] > 0.8 * margins[0] && margins[1] < 2 * margins[0]);
}

static void vacuum_and_tiles_do_not_shrink_the_radius(void **state)
{
    System *system =
        synthetic_system(&(Recipe){.box = box_rectangular(3), .contents = CONTENTS_WATER, .mesh_order = 4});
    const double bulk = margin(system, 20, 0.005);
    System tiled = *system;
    tiled.tiles[2] = 3;
    tiled.box.vector[2][2] *= 3;
    assert_near(margin(&tiled, 20, 0.005), bulk, 0);

    for (int d = 0; d < 3; d++) {
        const double edge = system->box.vector[d][d];
        for (int i = 0; i < system->tile_atoms; i++)
            system->x[i][d] -= edge * floor(system->x[i][d] / edge);
        system->box.vector[d][d] = 1000;
    }
    assert_true(margin(system, 20, 0.005) >= bulk);
    system_destroy(system);
}

// ---- A direct count of the pairs that a list misses, when molecules fly freely. Cells are rectangular. ----

typedef struct {
    double start[3], end[3];
    const TopologyAtom *topology;
    int column;
} Flight;

// Moves a molecule as a rigid body with thermal velocities. A water's turn is about a fixed axis.
static void fly(Flight *atom, int atoms, double time, double kt, uint64_t *random)
{
    double mass = 0, centre[3] = {0}, shift[3] = {0}, arm[3][3], spin[3] = {0}, inertia[3][3] = {{0}};
    for (int i = 0; i < atoms; i++)
        mass += atom[i].topology->mass;
    for (int i = 0; i < atoms; i++)
        for (int d = 0; d < 3; d++)
            centre[d] += atom[i].topology->mass / mass * atom[i].start[d];
    for (int i = 0; i < atoms; i++) {
        const double m = atom[i].topology->mass;
        double *r = arm[i], v[3];
        for (int d = 0; d < 3; d++) {
            r[d] = atom[i].start[d] - centre[d];
            v[d] = sqrt(kt / m) * random_gaussian(random);
        }
        for (int d = 0; d < 3; d++) {
            shift[d] += m / mass * v[d] * time;
            spin[d] += m * (r[(d + 1) % 3] * v[(d + 2) % 3] - r[(d + 2) % 3] * v[(d + 1) % 3]);
            for (int e = 0; e < 3; e++)
                inertia[d][e] += m * ((d == e) * (r[0] * r[0] + r[1] * r[1] + r[2] * r[2]) - r[d] * r[e]);
        }
    }
    // Gauss-Seidel iteration for the angular velocity, and Rodrigues's formula for the turn.
    double w[3] = {0};
    for (int n = 0; n < 60 && atoms > 1; n++)
        w[n % 3] += (spin[n % 3] - inertia[n % 3][0] * w[0] - inertia[n % 3][1] * w[1] - inertia[n % 3][2] * w[2]) /
                    inertia[n % 3][n % 3];
    const double speed = hypot(w[0], hypot(w[1], w[2])) + 1e-30, c = cos(speed * time), s = sin(speed * time);
    for (int i = 0; i < atoms; i++) {
        const double *r = arm[i], along = (w[0] * r[0] + w[1] * r[1] + w[2] * r[2]) / speed;
        for (int d = 0; d < 3; d++) {
            const double across = w[(d + 1) % 3] * r[(d + 2) % 3] - w[(d + 2) % 3] * r[(d + 1) % 3];
            atom[i].end[d] = centre[d] + shift[d] + c * r[d] + (s * across + (1 - c) * along * w[d]) / speed;
        }
    }
}

static int compare_flights(const void *first, const void *second)
{
    const Flight *a = first, *b = second;
    return a->column != b->column ? a->column - b->column : (a->start[2] > b->start[2]) - (a->start[2] < b->start[2]);
}

static void sort_into_columns(Flight *atom, int atoms, const Box *box)
{
    const double side = cbrt(8 * box_volume(box) / atoms);
    for (int i = 0; i < atoms; i++) {
        atom[i].column = 0;
        for (int d = 0; d < 3; d++) {
            const double edge = box->vector[d][d], wrap = edge * floor(atom[i].start[d] / edge);
            const int columns = d < 2 ? (int)rint(edge / side) : 1;
            atom[i].start[d] -= wrap;
            atom[i].end[d] -= wrap;
            atom[i].column = atom[i].column * columns + (int)(atom[i].start[d] / edge * columns);
        }
    }
    qsort(atom, atoms, sizeof *atom, compare_flights);
}

static double distance(const Box *box, const double a[3], const double b[3])
{
    double sum = 0;
    for (int d = 0; d < 3; d++) {
        const double direct = fabs(a[d] - b[d]), around = box->vector[d][d] - direct;
        sum += direct < around ? direct * direct : around * around;
    }
    return sqrt(sum);
}

// r^-power, with the modifier.
static double modified_power(const Settings *settings, int power, double r)
{
    const double end = settings->lj_cutoff, width = end - settings->lj_switch, depth = fmax(r - settings->lj_switch, 0);
    if (settings->lj_modifier == LJ_FORCE_SWITCH) {
        const ForceSwitch change = potential_force_switch(settings, power);
        return pow(r, -power) - power * (pow(depth, 3) * (change.a / 3 + change.b / 4 * depth) + change.shift);
    }
    if (settings->lj_modifier == LJ_POTENTIAL_SWITCH)
        return pow(r, -power) * (1 - pow(depth / width, 3) * (10 + depth / width * (6 * depth / width - 15)));
    return pow(r, -power) - (settings->lj_modifier == LJ_SHIFTED ? pow(end, -power) : 0);
}

static double mesh_dispersion(double beta, double r)
{
    const double x = beta * beta * r * r;
    return (1 - exp(-x) * (1 + x + x * x / 2)) / pow(r, 6);
}

static double pair_energy(const System *system, CoulombConstants c, const TopologyAtom *a, const TopologyAtom *b,
                          double r)
{
    const Settings *settings = &system->settings;
    const LennardJones lj = system->lj[a->lj_type * system->lj_types + b->lj_type];
    double energy = c.factor * a->charge * b->charge * (erfc(c.beta * r) / r + c.k_rf * r * r - c.shift);
    if (r >= settings->lj_cutoff)
        return energy;
    if (settings->lj_mesh != LJ_MESH_NONE) { // always shifted here
        const double beta = system_lj_beta(system);
        energy += system_lj_mesh_c6(system, a->lj_type, b->lj_type) *
                  (mesh_dispersion(beta, r) - mesh_dispersion(beta, settings->lj_cutoff));
    }
    return energy + lj.c12 * modified_power(settings, 12, r) - lj.c6 * modified_power(settings, 6, r);
}

// A third of r f, which is what a pair adds to the pressure times the volume.
static double pair_virial(const System *system, CoulombConstants c, const TopologyAtom *a, const TopologyAtom *b,
                          double r)
{
    return (pair_energy(system, c, a, b, 0.99999 * r) - pair_energy(system, c, a, b, 0.99998 * r)) / 1e-5 / 3;
}

// Every pair is seen from both sides, and a list holds one.
static double sum_missed(const System *system, const Flight *atom, double radius, __typeof__(pair_energy) *of_pair)
{
    const CoulombConstants constants = system_coulomb_constants(system);
    double energy = 0;
    for (int first = 0, end = 0; first < system->tile_atoms; first = end) {
        while (end < system->tile_atoms && end < first + 8 && atom[end].column == atom[first].column)
            end++;
        for (int j = 0; j < system->tile_atoms; j++) {
            double nearest = INFINITY;
            for (int i = first; i < end; i++)
                nearest = fmin(nearest, distance(&system->box, atom[i].start, atom[j].start));
            for (int i = first; i < end && nearest > radius; i++) {
                const double r = distance(&system->box, atom[i].end, atom[j].end);
                if (r < system->settings.cutoff)
                    energy += fabs(of_pair(system, constants, atom[i].topology, atom[j].topology, r)) / 2;
            }
        }
    }
    return energy;
}

// The mean sum over the pairs that a list of that age misses. Each trial scatters the molecules anew.
static double count_missed(const System *system, int age, double radius, __typeof__(pair_energy) *of_pair, int trials)
{
    const double dt = system->settings.dt;
    const int atoms = system->tile_atoms, size = system->molecule_types[0].atoms;
    Flight *atom = NEW(Flight, atoms);
    uint64_t random = 7;
    double energy = 0;
    for (int trial = 0; trial < trials; trial++) {
        for (int first = 0; first < atoms; first += size) {
            for (int d = 0; d < 3; d++) {
                const double offset = random_between(&random, 0, system->box.vector[d][d]);
                for (int i = first; i < first + size; i++) {
                    atom[i].start[d] = system->x[i][d] + offset;
                    atom[i].topology = &system->topology[i - first];
                }
            }
            fly(&atom[first], size, age * dt, BOLTZMANN * 300, &random);
        }
        sort_into_columns(atom, atoms, &system->box);
        energy += sum_missed(system, atom, radius, of_pair);
    }
    free(atom);
    return energy / trials;
}

// The drift with a share of the estimated margin, over the tolerance.
static double counted_over_tolerated(const System *system, int age, double tolerance, double share, int trials)
{
    const double radius = system->settings.cutoff + share * margin(system, age, tolerance);
    assert_true(radius > system->settings.cutoff);
    const double ratio = count_missed(system, age, radius, pair_energy, trials) / system->tile_atoms /
                         ((age + 1) * system->settings.dt) / tolerance;
    print_message("age %d, radius %.3f nm: the counted drift is %.2f of the tolerance\n", age, radius, ratio);
    return ratio;
}

// For free atoms only the bounds on the geometry are loose, by less than a factor of 2 together.
static void free_atoms_drift_as_estimated(void **state)
{
    System *system = synthetic_system(&(Recipe){.box = box_rectangular(3.5), .contents = CONTENTS_ARGON});
    assert_near(counted_over_tolerated(system, 40, 1e-3, 1, 20), 0.75, 0.25);
    system->settings.lj_modifier = LJ_TRUNCATED;
    assert_near(counted_over_tolerated(system, 20, 2e-2, 1, 20), 0.75, 0.25);
    for (int d = 0; d < 3; d++) {
        system->box.vector[d][d] *= 2;
        for (int i = 0; i < system->tile_atoms; i++)
            system->x[i][d] *= 2;
    }
    assert_near(counted_over_tolerated(system, 100, 1e-3, 1, 20), 0.75, 0.25);
    system_destroy(system);
}

static void the_pressure_errs_as_estimated(void **state)
{
    System *system = synthetic_system(&(Recipe){.box = box_rectangular(3.5), .contents = CONTENTS_ARGON});
    const int age = 39;
    const double tolerance = 0.05, without = margin(system, age, system->settings.buffer_tolerance);
    system->settings.buffer_pressure_tolerance = tolerance;
    const double with = margin(system, age, system->settings.buffer_tolerance);
    assert_true(with > without + 0.02);
    double pressure = 0;
    for (int now = 2; now < age; now += 5)
        pressure += count_missed(system, now, system->settings.cutoff + with, pair_virial, 12) / 8;
    pressure *= BAR_PER_ENERGY_DENSITY / box_volume(&system->box);
    assert_near(pressure / tolerance, 0.75, 0.25);
    system_destroy(system);
}

// A Taylor series in absolute values overrates a potential that flattens inside the cut-off, but it must not waste half
// of the margin.
static void other_potentials_drift_less_than_estimated(void **state)
{
    const struct {
        LjModifier modifier;
        LjMesh mesh;
        double cutoff;
    } cases[] = {{LJ_FORCE_SWITCH, LJ_MESH_NONE, SYNTHETIC_CUTOFF},
                 {LJ_POTENTIAL_SWITCH, LJ_MESH_NONE, SYNTHETIC_CUTOFF},
                 {LJ_SHIFTED, LJ_MESH_GEOMETRIC, SYNTHETIC_CUTOFF},
                 {LJ_SHIFTED, LJ_MESH_NONE, SYNTHETIC_CUTOFF - 0.02}};
    System *system = synthetic_system(&(Recipe){.box = box_rectangular(3), .contents = CONTENTS_ARGON});
    system->settings.lj_switch = 0.5;
    system->settings.lj_ewald_tolerance = 1e-3;
    for (int n = 0; n < LENGTH(cases); n++) {
        system->settings.lj_modifier = cases[n].modifier;
        system->settings.lj_mesh = cases[n].mesh;
        system->settings.lj_cutoff = cases[n].cutoff;
        const double tolerance = cases[n].mesh != LJ_MESH_NONE ? 2e-5 : 3e-4;
        assert_true(counted_over_tolerated(system, 60, tolerance, 1, 20) < 1);
        assert_true(counted_over_tolerated(system, 60, tolerance, 0.5, 10) > 1);
    }
    system_destroy(system);
}

// The estimate sees one of a hydrogen's two constraints, and gives its bounded turn a Gaussian tail, so it errs further
// to the safe side. Half its margin must still be too little.
static void rigid_water_drifts_less_than_estimated(void **state)
{
    for (int mesh_order = 0; mesh_order <= 4; mesh_order += 4) {
        System *system = synthetic_system(
            &(Recipe){.box = box_rectangular(2.6), .contents = CONTENTS_WATER, .mesh_order = mesh_order});
        const double tolerance = mesh_order ? 0.0005 : 0.02; // tight enough that every age needs a margin
        for (int age = 5; age <= 80; age *= 4) {
            assert_true(counted_over_tolerated(system, age, tolerance, 1, 8) < 1);
            assert_true(counted_over_tolerated(system, age, tolerance, 0.5, 4) > 1);
        }
        system_destroy(system);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(radius_follows_age_and_tolerance),
        cmocka_unit_test(the_first_temperature_is_the_hotter_of_the_thermostats_and_the_velocities),
        cmocka_unit_test(no_tolerance_lets_a_gas_collide_unlisted),
        cmocka_unit_test(sites_and_constrained_bonds_have_finite_speeds),
        cmocka_unit_test(vacuum_and_tiles_do_not_shrink_the_radius),
        cmocka_unit_test(free_atoms_drift_as_estimated),
        cmocka_unit_test(the_pressure_errs_as_estimated),
        cmocka_unit_test(other_potentials_drift_less_than_estimated),
        cmocka_unit_test(rigid_water_drifts_less_than_estimated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
