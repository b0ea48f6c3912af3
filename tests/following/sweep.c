// Random small systems, from a thin gas to a crystal, that heat, cool, shrink and swell on one to four ranks. Each must
// be VALID, and a count over all pairs must find that its lists miss no more energy than it tolerates.
//
//     mpirun -np 4 test_sweep FIRST_SEED SYSTEMS STEPS
#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "core/units.h"
#include "md/rank.h"
#include "reference/internal.h"
#include "support/lattices.h"
#include "support/testing.h"
#include "support/wrap.h"

// ---- The count ----

enum { STEPS_BETWEEN_COUNTS = 200 };

static struct {
    int64_t next_step;
    int counts;
    double energy, time; // missed in the lives of the lists that were counted; and those lives
} tally;

static void *download(const Simulation *s, const void *array, size_t count, size_t size)
{
    void *copy = memory_allocate(count, size);
    if (count > 0)
        stream_read(s->streams.local, copy, array, 0, count * size);
    return copy;
}

// By id, on every domain rank.
static double (*all_positions(const Simulation *s, const int *ids))[3]
{
    const int atoms = s->system->tile_atoms, slots = atoms_home_slots(&s->atoms);
    double(*x)[3] = memory_allocate(atoms, sizeof *x), origin[3];
    Box box = s->box;
    if (s->dynamics.barostat)
        barostat_read(s->dynamics.barostat, &box);
    domain_origin(s->domain, &box, origin);
    Float4 *xq = download(s, s->atoms.xq, slots, sizeof *xq);
    for (int slot = 0; slot < slots; slot++)
        if (ids[slot] >= 0)
            memcpy(x[ids[slot]], (double[]){xq[slot].x + origin[0], xq[slot].y + origin[1], xq[slot].z + origin[2]},
                   sizeof *x);
    free(xq);
    comm_sum(s->ranks.domains, x[0], 3 * atoms);
    return x;
}

enum { IN_OUTER = 1, IN_INNER = 2 };

static void mark_pairs(const Simulation *s, const PairList *list, const int *ids, unsigned char *marks)
{
    const int atoms = s->system->tile_atoms, count = list ? pair_list_args(list)->row_count : 0;
    PairRow *rows = download(s, count ? pair_list_args(list)->list.rows : NULL, count, sizeof *rows);
    for (const PairRow *row = rows; row < rows + count; row++)
        for (int level = IN_OUTER; level <= IN_INNER; level++) {
            const ListArrays arrays = pair_list_args(list)->list;
            const int end = level == IN_OUTER ? row->outer.end : row->inner.end;
            Entry *entries = NEW(Entry, end);
            if (end > 0)
                stream_read(s->streams.local, entries, level == IN_OUTER ? arrays.outer : arrays.inner,
                            (size_t)row->first_line * ROW_LINE * sizeof *entries, end * sizeof *entries);
            for (int n = 0; n < end * CLUSTER; n++) {
                const int i = ids[row->cluster * CLUSTER + n % CLUSTER], j = ids[entry_slot(entries[n / CLUSTER])];
                if (i >= 0 && j >= 0)
                    marks[int_min(i, j) * atoms + int_max(i, j)] |= level;
            }
            free(entries);
        }
    free(rows);
}

// Adds the energies of the pairs that the outer list lacks, and of those that only the inner list lacks.
static void add_missed(const Simulation *s, const Box *box, double (*x)[3], const unsigned char *marks,
                       double missed[2])
{
    const System *system = s->system;
    const Evaluation model = reference_begin(system, box);
    const int atoms = system->tile_atoms, ranks = comm_size(s->ranks.domains);
    int *indices = system_topology_indices(system);
    for (int i = 0; i < atoms; i++)
        for (int j = i + 1; j < atoms; j++) {
            int mark = 0;
            double apart[3];
            for (int rank = 0; rank < ranks; rank++)
                mark |= marks[(rank * atoms + i) * atoms + j];
            if (mark & IN_INNER || !reference_image(box, x[i], x[j], system->settings.cutoff, apart))
                continue;
            const double r = hypot(apart[0], hypot(apart[1], apart[2]));
            const PairPotentials pair =
                reference_pair(&model, &system->topology[indices[i]], &system->topology[indices[j]], r, false);
            missed[mark & IN_OUTER] +=
                fabs(pair.coulomb.energy + (r < system->settings.lj_cutoff ? pair.lj.energy : 0));
        }
    free(indices);
}

// Counts at the last step of a list's life, when both lists are at their oldest.
WRAP(step_advance);
void wrapped_step_advance(Simulation *s, StepWork work)
{
    WRAPPER_RAN(step_advance);
    const int64_t step = work.step;
    const int steps = (int)(step + 1 - s->search_step), atoms = s->system->tile_atoms;
    if (s->ranks.role != ROLE_DOMAIN || steps != s->outlook.lifetime || step < tally.next_step) {
        real_step_advance(s, work);
        return;
    }
    int *ids = download(s, s->atoms.id, atoms_slots(&s->atoms), sizeof *ids);
    double(*x)[3] = all_positions(s, ids), missed[2] = {0};
    real_step_advance(s, work);
    Box box = s->box;
    if (s->dynamics.barostat)
        barostat_read(s->dynamics.barostat, &box);
    const size_t pairs = (size_t)atoms * atoms;
    unsigned char *own = NEW(unsigned char, pairs), *marks = NEW(unsigned char, pairs *comm_size(s->ranks.domains));
    mark_pairs(s, nonbonded_list(s->forces.nonbonded, LOCAL_LIST), ids, own);
    mark_pairs(s, nonbonded_list(s->forces.nonbonded, NONLOCAL_LIST), ids, own);
    comm_share(s->ranks.domains, own, marks, pairs);
    if (comm_rank(s->ranks.domains) == 0)
        add_missed(s, &box, x, marks, missed);
    tally.energy += missed[0] + missed[1] * steps / int_min(steps, s->setup.plan.prune_interval);
    tally.time += steps * s->system->settings.dt;
    tally.counts++;
    tally.next_step = step + int_min((int)step, STEPS_BETWEEN_COUNTS);
    free(marks);
    free(own);
    free(x);
    free(ids);
}

// ---- The systems ----

static double spread_evenly_in_log(uint64_t *random, double low, double high)
{
    return exp(random_between(random, log(low), log(high)));
}

typedef enum { ARGON, WATER, MIXTURE, MATTERS } Matter;
typedef enum { ISOLATED, THERMOSTAT, SHRINKING, SWELLING, IN_VACUUM, FATES } Fate;

// With the temperature above which a gas cannot condense.
static const struct {
    const char *name;
    double critical;
} matters[] = {{"argon", 200}, {"water", 800}, {"mixture", 0}};

// `swell` is the lattice's spacing over that of the densest form. A barostat that suits a gas would wreck a liquid, so
// a gas with one stays too hot to condense.
static System *draw_system(int seed, char *words, size_t size)
{
    uint64_t random = seed;
    const Matter matter = (Matter)(seed % MATTERS);
    const Fate fate = (Fate)(seed / MATTERS % FATES);
    const bool barostat = fate == SHRINKING || fate == SWELLING;
    const bool gas = matter != MIXTURE && fate != IN_VACUUM && random_between(&random, 0, 1) < 0.6;
    const double swell = gas ? spread_evenly_in_log(&random, barostat ? 2.5 : 1.2, 9) : fate == SHRINKING ? 1.15 : 1;
    const double hottest = matter == MIXTURE ? 1000 : 2000, coldest = gas && barostat ? matters[matter].critical : 1;
    const double start = spread_evenly_in_log(&random, coldest, hottest);
    const double end = fate == ISOLATED ? start : fmax(coldest, hottest * pow(random_between(&random, 0, 1), 2));

    System *system = matter == ARGON   ? lattice_system(CONTENTS_ARGON, (int[]){5, 5, 5}, 0.472 * swell, seed)
                     : matter == WATER ? lattice_system(CONTENTS_WATER, (int[]){7, 7, 7}, 0.32 * swell, seed)
                                       : synthetic_system(&(Recipe){.seed = seed,
                                                                    .box = box_triclinic(2.75),
                                                                    .table = TABLE_LORENTZ_BERTHELOT,
                                                                    .vacuum = fate == IN_VACUUM ? 0.6 : 0});
    Settings *settings = &system->settings;
    settings->dt = matter == ARGON ? 0.005 : matter == MIXTURE || fmax(start, end) > 800 ? 0.001 : 0.002;
    settings->energy_interval = settings->log_interval = 100;
    settings->buffer_pressure_tolerance = seed % 2 ? 0.5 : -1;
    if (fate == IN_VACUUM && matter != MIXTURE)
        system->box.vector[2][2] *= 4;
    if (matter != ARGON && random_between(&random, 0, 1) < 0.5)
        synthetic_set_mesh(system, 4, fmax(0.12, system->box.vector[2][2] / 40));
    set_temperature(system, start);
    if (fate != ISOLATED)
        set_thermostat(system, end, spread_evenly_in_log(&random, 0.05, 5));
    const double molecules = system->blocks->copies;
    const double ideal = molecules * BOLTZMANN * end / box_volume(&system->box) * BAR_PER_ENERGY_DENSITY;
    if (barostat && gas)
        set_barostat(system, ideal * (fate == SHRINKING ? 4 : 0.2), 0.2 / ideal, 1);
    else if (barostat)
        set_barostat(system, fate == SHRINKING ? 2000 : -300, 4.5e-5, 1);

    static const char *const fates[] = {"isolated", "with a thermostat", "shrinking", "swelling", "in vacuum"};
    snprintf(words, size, "%s at %.2g per nm^3%s, %s, from %.0f to %.0f K", matters[matter].name,
             system->tile_atoms / box_volume(&system->box), settings_have_mesh(settings) ? " with PME" : "",
             fates[fate], start, end);
    return system;
}

// Returns whether it passed, on rank 0.
static bool try_system(int seed, int steps, const Comm *group)
{
    char words[160];
    System *system = draw_system(seed, words, sizeof words);
    RunOptions options = run_options_default();
    options.placement.backend = backend_named("cpu");
    options.placement.threads = 1;
    options.placement.pin = CHOICE_NO;
    options.steps = steps;
    options.placement.mesh_ranks = comm_size(group) > 2 && settings_have_mesh(&system->settings) ? seed / 8 % 2 : 0;
    memset(&tally, 0, sizeof tally);

    Error error;
    RunResult result;
    Simulation *simulation = simulation_create(system, &options, group, &error);
    const bool ran = simulation && simulation_run(simulation, NULL, &result, &error);
    const double missed = tally.energy / tally.time / system->tile_atoms / system->settings.buffer_tolerance;
    const bool passed = ran && result.verdict.valid && tally.counts > 0 && missed <= 1;
    if (comm_rank(group) == 0) {
        printf("%s %d: %s, on %d rank(s): ", passed ? "ok  " : "FAIL", seed, words, comm_size(group));
        if (ran)
            printf(
                "volume x %.2f, %d plans; %d counts find %.3f of the tolerance, the verdict %.3f (inner list %.3f)\n",
                box_volume(&result.box) / box_volume(&system->box),
                1 + simulation_setup(simulation)->history.plan_changes, tally.counts, missed,
                result.verdict.checks[CHECK_MISSED_ENERGY].figure / system->settings.buffer_tolerance,
                result.verdict.checks[CHECK_INNER_LIST].figure / system->settings.buffer_tolerance);
        else
            puts(error.message);
        for (const Check *check = result.verdict.checks; ran && check < result.verdict.checks + CHECK_COUNT; check++)
            if (check->outcome == OUTCOME_FAILED)
                printf("     %s is %g, beyond %g (%s)\n", check->name, check->figure, check->limit, check->note);
        fflush(stdout);
    }
    simulation_destroy(simulation);
    system_destroy(system);
    return passed;
}

int main(int argc, char **argv)
{
    Comm *world = comm_start();
    if (argc != 4)
        error_abort("usage: %s FIRST_SEED SYSTEMS STEPS", argv[0]);
    const int first = (int)strtol(argv[1], NULL, 10), systems = (int)strtol(argv[2], NULL, 10);
    int passed = 0;
    for (int seed = first; seed < first + systems; seed++) {
        Comm *group = comm_subset(world, comm_rank(world) <= seed % 4);
        passed += group && try_system(seed, (int)strtol(argv[3], NULL, 10), group);
        comm_destroy(group);
        comm_rest(world);
    }
    comm_broadcast(world, 0, &passed, sizeof passed);
    if (comm_rank(world) == 0)
        printf("%d passed, %d failed\n", passed, systems - passed);
    wrappers_pool(world, false);
    comm_finish(world);
    return passed < systems;
}
