#include "nbnxm/verlet_buffer.h"

#include <string.h>

#include "core/memory.h"
#include "core/units.h"
#include "support/systems.h"
#include "support/testing.h"

static double margin(const System *system, int age, double tolerance)
{
    VerletBuffer *buffer = verlet_buffer_create(system);
    const double radius = verlet_buffer_radius(buffer, age, tolerance);
    verlet_buffer_destroy(buffer);
    return radius - system->settings.cutoff;
}

static void set_thermostat(System *system, double temperature)
{
    system->settings.thermostat = THERMOSTAT_V_RESCALE;
    system->settings.baths[0].temperature = temperature;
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

static void temperature_is_the_thermostats_or_the_velocities(void **state)
{
    System *system = synthetic_system(&(Recipe){.box = box_rectangular(3), .contents = CONTENTS_ARGON});
    for (int i = 0; i < system->tile_atoms; i++)
        for (int d = 0; d < 3; d++)
            system->v[i][d] = sqrt(BOLTZMANN * 100 / system->kinds[0].mass);
    const double moving = margin(system, 40, 1e-4);
    set_thermostat(system, 100);
    assert_near(margin(system, 40, 1e-4), moving, 0);
    set_thermostat(system, 500);
    const double hot = margin(system, 40, 1e-4);
    assert_true(hot > 2 * moving);

    system->settings.thermostat = THERMOSTAT_NONE;
    memset(system->v, 0, system->tile_atoms * sizeof *system->v);
    assert_near(margin(system, 40, 1e-4), hot, 0);
    system_destroy(system);
}

static void vacuum_and_tiles_do_not_shrink_the_radius(void **state)
{
    System *system =
        synthetic_system(&(Recipe){.box = box_rectangular(3), .contents = CONTENTS_WATER, .mesh_order = 4});
    set_thermostat(system, 300);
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
    const AtomKind *kind;
    int column;
} Flight;

// Moves a molecule as a rigid body with thermal velocities. A water's turn is about a fixed axis.
static void fly(Flight *atom, int atoms, double time, double kt, uint64_t *random)
{
    double mass = 0, centre[3] = {0}, shift[3] = {0}, arm[3][3], spin[3] = {0}, inertia[3][3] = {{0}};
    for (int i = 0; i < atoms; i++)
        mass += atom[i].kind->mass;
    for (int i = 0; i < atoms; i++)
        for (int d = 0; d < 3; d++)
            centre[d] += atom[i].kind->mass / mass * atom[i].start[d];
    for (int i = 0; i < atoms; i++) {
        const double m = atom[i].kind->mass;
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

static double pair_energy(const System *system, CoulombConstants c, const AtomKind *a, const AtomKind *b, double r)
{
    const LennardJones lj = system->lj[a->lj_type * system->lj_types + b->lj_type];
    const double edge = system->settings.lj_modifier == LJ_SHIFTED ? pow(system->settings.cutoff, -6) : 0;
    return c.factor * a->charge * b->charge * (erfc(c.beta * r) / r + c.k_rf * r * r - c.shift) +
           lj.c12 * (pow(r, -12) - edge * edge) - lj.c6 * (pow(r, -6) - edge);
}

// Every pair is seen from both sides, and a list holds one.
static double missed_energy(const System *system, const Flight *atom, double radius)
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
                    energy += fabs(pair_energy(system, constants, atom[i].kind, atom[j].kind, r)) / 2;
            }
        }
    }
    return energy;
}

// The drift with a share of the estimated margin, over the tolerance. Each trial scatters the molecules anew.
static double counted_over_tolerated(System *system, int age, double tolerance, double share, int trials)
{
    set_thermostat(system, 300);
    const double radius = system->settings.cutoff + share * margin(system, age, tolerance), dt = system->settings.dt;
    assert_true(radius > system->settings.cutoff);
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
                    atom[i].kind = &system->kinds[i - first];
                }
            }
            fly(&atom[first], size, age * dt, BOLTZMANN * 300, &random);
        }
        sort_into_columns(atom, atoms, &system->box);
        energy += missed_energy(system, atom, radius);
    }
    free(atom);
    const double ratio = energy / trials / atoms / ((age + 1) * dt) / tolerance;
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
        cmocka_unit_test(temperature_is_the_thermostats_or_the_velocities),
        cmocka_unit_test(vacuum_and_tiles_do_not_shrink_the_radius),
        cmocka_unit_test(free_atoms_drift_as_estimated),
        cmocka_unit_test(rigid_water_drifts_less_than_estimated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
