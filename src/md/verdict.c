#include "md/verdict.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "core/units.h"
#include "reference/region.h"

// ---- Checks ----

__attribute__((format(printf, 4, 5))) static void judge(Check *check, double figure, double limit, const char *note,
                                                        ...)
{
    check->figure = isnan(figure) ? INFINITY : figure;
    check->limit = limit;
    check->outcome = figure <= limit ? OUTCOME_PASSED : OUTCOME_FAILED;
    va_list values;
    va_start(values, note);
    vsnprintf(check->note, sizeof check->note, note, values);
    va_end(values);
}

static void leave_unjudged(Check *check, const char *why)
{
    snprintf(check->note, sizeof check->note, "%s", why);
}

static double share_of_limit(const Check *check)
{
    return check->outcome == OUTCOME_NOT_JUDGED ? -1 : check->figure / check->limit;
}

// Each rank has judged its own atoms. The one that comes nearest to its limit speaks for all.
static void keep_worst_rank(const Simulation *s, Check *check)
{
    const int ranks = comm_size(s->domains);
    double *shares = NEW(double, ranks);
    comm_share(s->domains, &(double){share_of_limit(check)}, shares, sizeof *shares);
    int worst = 0, failed = 0;
    for (int r = 0; r < ranks; r++) {
        worst = shares[r] > shares[worst] ? r : worst;
        failed += shares[r] > 1;
    }
    free(shares);
    comm_broadcast(s->domains, worst, check, sizeof *check);
    if (check->outcome == OUTCOME_NOT_JUDGED)
        return;
    check->rank = worst;
    size_t used = strlen(check->note);
    used +=
        snprintf(check->note + used, sizeof check->note - used, ", rank %d on %s", worst, s->plan.places[worst].host);
    if (failed > 0 && ranks > 1 && used < sizeof check->note)
        snprintf(check->note + used, sizeof check->note - used, "; %d of %d domains fail", failed, ranks);
}

// An input that fixes its list radius states no tolerance, and is held to the usual one.
static double drift_tolerance(const Settings *settings)
{
    return settings->buffer_tolerance > 0 ? settings->buffer_tolerance : 0.005;
}

// ---- The rank's atoms ----

typedef struct {
    int count;
    Particle *particles;
    Float4 *forces;
    double extent; // no coordinate, from the domain's centre, is larger
} Home;

// An atom whose position is not finite counts as lost.
static Home read_home(const Simulation *s)
{
    const int slots = atoms_home_slots(&s->atoms);
    Home home = {.particles = NEW(Particle, slots), .forces = NEW(Float4, slots)};
    Float4 *xq = NEW(Float4, slots);
    int *id = NEW(int, slots), *kind = NEW(int, slots);
    if (slots > 0) {
        stream_read(s->local, home.forces, s->atoms.force, 0, slots * sizeof *home.forces);
        stream_read(s->local, xq, s->atoms.xq, 0, slots * sizeof *xq);
        stream_read(s->local, id, s->atoms.id, 0, slots * sizeof *id);
        stream_read(s->local, kind, s->atoms.kind, 0, slots * sizeof *kind);
    }
    double origin[3];
    domain_origin(s->domain, &s->box, origin);
    for (int slot = 0; slot < slots; slot++) {
        const double x[3] = {xq[slot].x, xq[slot].y, xq[slot].z};
        if (id[slot] < 0 || !isfinite(x[0] + x[1] + x[2]))
            continue;
        for (int d = 0; d < 3; d++)
            home.extent = fabs(x[d]) > home.extent ? fabs(x[d]) : home.extent;
        home.forces[home.count] = home.forces[slot];
        home.particles[home.count++] =
            (Particle){{x[0] + origin[0], x[1] + origin[1], x[2] + origin[2]}, id[slot], kind[slot]};
    }
    free(kind);
    free(id);
    free(xq);
    return home;
}

// 21 bits, so that the sum over all atoms is exact in a double. The square keeps sums of ids from cancelling.
static double fingerprint(int id)
{
    const uint64_t mixed = ((uint64_t)id + 1) * 0x9E3779B97F4A7C15U;
    return (double)((mixed ^ mixed >> 32) * mixed >> 43);
}

static void judge_atoms(const Simulation *s, const Home *home, Check *check)
{
    const int atoms = system_atom_count(s->system);
    double sums[2] = {home->count, 0};
    for (int p = 0; p < home->count; p++)
        sums[1] += fingerprint(home->particles[p].id);
    for (int64_t id = comm_rank(s->domains); id < atoms; id += comm_size(s->domains))
        sums[1] -= fingerprint((int)id);
    comm_sum(s->domains, sums, 2);
    const bool swapped = sums[0] == atoms && sums[1] != 0;
    judge(check, swapped ? 1 : fabs(sums[0] - atoms), 0, "%.0f of %d%s", sums[0], atoms,
          swapped ? ", but some are lost and others doubled" : "");
}

static Scales scales_of(const Simulation *s, const Home *home, const Box *earlier_box, double kinetic_energy)
{
    const Settings *settings = &s->system->settings;
    const int ranks = comm_size(s->domains);
    double *extents = NEW(double, ranks), extent = 0, cell = 0, strain = 0;
    comm_share(s->domains, &home->extent, extents, sizeof *extents);
    for (int r = 0; r < ranks; r++)
        extent = fmax(extent, extents[r]);
    free(extents);
    for (int d = 0; d < 3; d++) {
        cell = fmax(cell, s->box.vector[d][d]);
        strain = fmax(strain, fabs(s->box.vector[d][d] / earlier_box->vector[d][d] - 1));
    }
    // Along one axis, in the life of a list. In a liquid, an atom's neighbours stop it within their spacing.
    const double flight = sqrt(2 * kinetic_energy / (3 * s->total_mass)) * (s->plan.search_interval - 1) * settings->dt;
    const double spacing = cbrt(box_volume(&s->box) / system_atom_count(s->system)), rim = 0.1 * settings->cutoff;
    return (Scales){.rounding = FLT_EPSILON * 2 * (extent + settings->cutoff),
                    .cell_rounding = FLT_EPSILON * 2 * cell,
                    .depth = {[SKIN] = fmin(flight, rim), [RIM] = rim, [DEEP] = fmax(fmin(5 * flight, spacing), rim)},
                    .strain = strain};
}

// ---- Forces ----

typedef struct {
    double error, limit;
} Comparison;

static int by_share_of_limit(const void *a, const void *b)
{
    const Comparison *first = a, *second = b;
    const double x = first->error / first->limit, y = second->error / second->limit;
    return (x > y) - (x < y);
}

// The mean squared force on an atom from pairs that the lists may miss. They may miss the energy that the tolerance
// gives them in a lifetime, and the layers tell how much force comes with that energy. No tolerance excuses more than
// the deepest layer.
static double missed_force_squared(const Simulation *s, const Sample *samples, int count)
{
    double atoms = count, squared[LAYERS] = {0}, energy[LAYERS] = {0}, per_energy = 0;
    for (int n = 0; n < count; n++)
        for (int layer = 0; layer < LAYERS; layer++) {
            squared[layer] += samples[n].doubts.layer_squared[layer];
            energy[layer] += samples[n].doubts.layer_energy[layer];
        }
    comm_sum(s->domains, &atoms, 1);
    comm_sum(s->domains, squared, LAYERS);
    comm_sum(s->domains, energy, LAYERS);
    for (int layer = SKIN; layer <= RIM; layer++)
        if (energy[layer] > 0)
            per_energy = fmax(per_energy, squared[layer] / energy[layer]);
    const Settings *settings = &s->system->settings;
    const double allowed = drift_tolerance(settings) * s->plan.search_interval * settings->dt;
    const double atoms_per_pair = 2;
    return fmin(atoms_per_pair * allowed * per_energy, squared[DEEP] / fmax(atoms, 1));
}

static void judge_forces(const Simulation *s, const Region *region, Scales scales, const Home *home, Check *checks)
{
    Sample samples[MOST_SAMPLES];
    Comparison typical[MOST_SAMPLES], worst = {0, 1};
    const int count = region_sample(region, scales, samples);
    const double missed = missed_force_squared(s, samples, count), negligible = 1e-6;
    int worst_atom = 0;
    for (int n = 0; n < count; n++) {
        const Float4 got = home->forces[samples[n].atom];
        const double *want = samples[n].force;
        const Doubts *doubts = &samples[n].doubts;
        const double distance = hypot(got.x - want[0], hypot(got.y - want[1], got.z - want[2]));
        const double error = isfinite(distance) ? fmax(distance - doubts->at_cutoff, 0) : INFINITY;
        typical[n] = (Comparison){error, negligible + sqrt(doubts->rounding_squared + missed)};
        const Comparison single = {error, 4 * typical[n].limit + sqrt(doubts->layer_squared[DEEP])};
        if (by_share_of_limit(&single, &worst) >= 0) {
            worst = single;
            worst_atom = samples[n].id;
        }
    }
    leave_unjudged(&checks[CHECK_FORCES], "there are too few atoms");
    leave_unjudged(&checks[CHECK_WORST_FORCE], "there are too few atoms");
    if (count > 0)
        judge(&checks[CHECK_WORST_FORCE], worst.error, worst.limit, "atom %d", worst_atom + 1);

    // Misses may be so rare that one outweighs the mean, so the worst few are left to the other check. Each atom is
    // weighted by the inverse square of its limit, so that stiff ones do not drown the rest.
    qsort(typical, count, sizeof *typical, by_share_of_limit);
    const int kept = count - count / 32 - 4;
    double squares = 0, weights = 0;
    for (int n = 0; n < kept; n++) {
        squares += pow(typical[n].error / typical[n].limit, 2);
        weights += pow(typical[n].limit, -2);
    }
    if (kept >= 32)
        judge(&checks[CHECK_FORCES], sqrt(squares / weights), sqrt(kept / weights), "%d atoms", count);
}

static void judge_misfit(Check *check, Misfit misfit, const char *without)
{
    if (misfit.limit > 0)
        judge(check, misfit.error, misfit.limit, "atom %d", misfit.id + 1);
    else
        leave_unjudged(check, without);
}

static void judge_domains(const Simulation *s, const RunResult *result, const Box *earlier_box, Check *checks)
{
    // On a CPU, the reference takes the lists' place in memory, so that judging does not raise the run's peak.
    memory_return_large_blocks();
    nonbonded_release_lists(s->nonbonded);
    Home home = read_home(s);
    judge_atoms(s, &home, &checks[CHECK_ATOMS]);
    const Scales scales = scales_of(s, &home, earlier_box, result->last.term[TERM_KINETIC]);
    const int threads = s->plan.places[comm_rank(s->world)].threads;
    Region *region = region_create(s->system, &s->box, s->domains, threads, home.particles, home.count);
    judge_forces(s, region, scales, &home, checks);
    if (result->steps_done > 0)
        judge_misfit(&checks[CHECK_CONSTRAINTS], region_worst_constraint(region, scales), "there are none");
    else
        leave_unjudged(&checks[CHECK_CONSTRAINTS], "no atom has moved");
    judge_misfit(&checks[CHECK_SITES], region_worst_site(region, scales), "there are none");
    region_destroy(region);
    free(home.forces);

    static const CheckKind by_rank[] = {CHECK_FORCES, CHECK_WORST_FORCE, CHECK_CONSTRAINTS, CHECK_SITES};
    for (int n = 0; n < LENGTH(by_rank); n++)
        keep_worst_rank(s, &checks[by_rank[n]]);
}

// ---- Energies ----

static void judge_drift(const System *system, const RunResult *result, Check *check)
{
    // The conserved energy wanders by a few thousandths of a kJ/mol per atom, which must be small beside the limit.
    const double limit = 2 * drift_tolerance(&system->settings), needed = 0.02 / limit;
    if ((double)result->steps_done * system->settings.dt < (1 - FLT_EPSILON) * needed) { // an input holds floats
        snprintf(check->note, sizeof check->note, "it needs a run of %g ps", needed);
        return;
    }
    judge(check, fabs(result->drift), limit, "per atom");
    if (check->outcome == OUTCOME_FAILED && system->stored_energy == 0) {
        check->outcome = OUTCOME_WARNING;
        snprintf(check->note, sizeof check->note, "per atom; the input may be far from equilibrium");
    }
}

static void judge_tile_energy(const System *system, const Energies *energies, double limit, Check *check)
{
    const double energy = energies->term[TERM_POTENTIAL] / system_tile_count(system);
    if (system->stored_energy == 0)
        leave_unjudged(check, "only an unchanged built-in case has a stored energy");
    else
        judge(check, fabs(energy - system->stored_energy), limit, "%.1f per tile; %.1f is stored", energy,
              system->stored_energy);
}

static void judge_energies(const System *system, const RunResult *result, Check *checks)
{
    judge_drift(system, result, &checks[CHECK_DRIFT]);
    judge_tile_energy(system, &result->first, 1e-4 * fabs(system->stored_energy), &checks[CHECK_FIRST_ENERGY]);
    // The first and the last step are two draws from one ensemble, in which the potential energy varies by
    // kT sqrt(C/k). Its heat capacity C is under 2k for an atom of a liquid. Tiles start alike, so they count as one.
    const double spread = BOLTZMANN * system->settings.baths[0].temperature * sqrt(2 * 2.0 * system->tile_atoms);
    judge_tile_energy(system, &result->last, 6 * spread, &checks[CHECK_LAST_ENERGY]);
}

Verdict verdict_reach(Simulation *simulation, const RunResult *result, const Box *earlier_box)
{
    const double start = clock_seconds();
    Verdict verdict = {.valid = true,
                       .checks = {[CHECK_FORCES] = {"forces_rms", "kJ/mol/nm", .rank = -1},
                                  [CHECK_WORST_FORCE] = {"forces_worst", "kJ/mol/nm", .rank = -1},
                                  [CHECK_ATOMS] = {"atoms_lost", "atoms", .rank = -1},
                                  [CHECK_CONSTRAINTS] = {"constraints", "relative", .rank = -1},
                                  [CHECK_SITES] = {"virtual_sites", "nm", .rank = -1},
                                  [CHECK_DRIFT] = {"drift", "kJ/mol/ps", .rank = -1},
                                  [CHECK_FIRST_ENERGY] = {"first_energy", "kJ/mol", .rank = -1},
                                  [CHECK_LAST_ENERGY] = {"last_energy", "kJ/mol", .rank = -1}}};
    // The last step has used its forces up, and moved nothing. They come again from the same lists, halos and mesh, and
    // from the kernels without energies, which made most of the run's steps.
    step_forces(simulation, false);
    stream_wait(simulation->local);
    if (simulation->role == ROLE_DOMAIN)
        judge_domains(simulation, result, earlier_box, verdict.checks);
    judge_energies(simulation->system, result, verdict.checks);
    for (CheckKind kind = 0; kind < CHECK_COUNT; kind++)
        verdict.valid &= verdict.checks[kind].outcome != OUTCOME_FAILED;
    verdict.seconds = clock_seconds() - start;
    return verdict;
}
