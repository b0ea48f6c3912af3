#include "verdict/verdict.h"

#include <float.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/strain.h"
#include "core/units.h"
#include "reference/region.h"
#include "verdict/dhdl.h"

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
static void keep_worst_rank(const Snapshot *s, Check *check)
{
    const int ranks = comm_size(s->comm);
    double *shares = NEW(double, ranks);
    comm_share(s->comm, &(double){share_of_limit(check)}, shares, sizeof *shares);
    int worst = 0, failed = 0;
    for (int r = 0; r < ranks; r++) {
        worst = shares[r] > shares[worst] ? r : worst;
        failed += shares[r] > 1;
    }
    free(shares);
    if (check->outcome != OUTCOME_NOT_JUDGED) {
        const size_t used = strlen(check->note);
        check->rank = comm_name(s->comm, worst);
        snprintf(check->note + used, sizeof check->note - used, ", rank %d on %s", check->rank, s->host);
    }
    comm_broadcast(s->comm, worst, check, sizeof *check);
    const size_t used = strlen(check->note);
    if (failed > 0 && ranks > 1)
        snprintf(check->note + used, sizeof check->note - used, "; %d of %d domains fail", failed, ranks);
}

// ---- The rank's atoms ----

typedef struct {
    int count;
    Particle *particles;
    Float4 *forces;
    double extent; // no coordinate, from the domain's centre, is larger
} Home;

static Particle particle_at(const Snapshot *s, int slot)
{
    const double x[3] = {s->xq[slot].x, s->xq[slot].y, s->xq[slot].z};
    const Float4 then = s->at_search[slot];
    Particle particle = {.id = s->id[slot], s->topology_index[slot]};
    for (int d = 0; d < 3; d++) {
        particle.x[d] = x[d] + s->origin[d];
        particle.moved[d] =
            (float)(x[d] - then.x * s->box.vector[0][d] - then.y * s->box.vector[1][d] - then.z * s->box.vector[2][d]);
    }
    return particle;
}

// An atom whose position is not finite counts as lost.
static Home find_home(const Snapshot *s)
{
    Home home = {.particles = NEW(Particle, s->slots), .forces = s->force};
    for (int slot = 0; slot < s->slots; slot++) {
        const double x[3] = {s->xq[slot].x, s->xq[slot].y, s->xq[slot].z};
        if (s->id[slot] < 0 || !isfinite(x[0] + x[1] + x[2]))
            continue;
        for (int d = 0; d < 3; d++)
            home.extent = fabs(x[d]) > home.extent ? fabs(x[d]) : home.extent;
        home.forces[home.count] = s->force[slot];
        home.particles[home.count++] = particle_at(s, slot);
    }
    free(s->at_search);
    free(s->xq);
    free(s->topology_index);
    free(s->id);
    comm_max(s->comm, &home.extent, 1);
    return home;
}

// 21 bits, so that the sum over all atoms is exact in a double. The square keeps sums of ids from cancelling.
static double fingerprint(int id)
{
    const uint64_t mixed = ((uint64_t)id + 1) * 0x9E3779B97F4A7C15U;
    return (double)((mixed ^ mixed >> 32) * mixed >> 43);
}

static void judge_atoms(const Snapshot *s, const Home *home, Check *check)
{
    const int atoms = system_atom_count(s->system);
    double sums[2] = {home->count, 0};
    for (int p = 0; p < home->count; p++)
        sums[1] += fingerprint(home->particles[p].id);
    for (int64_t id = comm_rank(s->comm); id < atoms; id += comm_size(s->comm))
        sums[1] -= fingerprint((int)id);
    comm_sum(s->comm, sums, 2);
    const bool swapped = sums[0] == atoms && sums[1] != 0;
    judge(check, swapped ? 1 : fabs(sums[0] - atoms), 0, "%.0f of %d%s", sums[0], atoms,
          swapped ? ", but some are lost and others doubled" : "");
}

static Scales scales_of(const Snapshot *s, const Home *home)
{
    const Settings *settings = &s->system->settings;
    const double cell = fmax(s->box.vector[0][0], fmax(s->box.vector[1][1], s->box.vector[2][2]));
    const StrainBounds strain = strain_between(&s->earlier_box, &s->box);
    // Along one axis, in the life of a list. In a liquid, an atom's neighbours stop it within their spacing.
    const double speed = sqrt(2 * s->last->term[TERM_KINETIC] / (3 * system_totals(s->system).mass));
    const double flight = speed * (s->search_interval - 1) * settings->dt;
    const double spacing = cbrt(box_volume(&s->box) / system_atom_count(s->system)), rim = 0.1 * settings->cutoff;
    const double buffer = 0.9 * (s->list_radius - settings->cutoff); // a barostat may have taken some of it
    return (Scales){.rounding = watch_rounding(settings, home->extent),
                    .cell_rounding = FLT_EPSILON * 2 * cell,
                    .depth = {[SKIN] = fmin(flight, rim), [RIM] = rim, [DEEP] = fmax(fmin(5 * flight, spacing), rim)},
                    .listed = s->search_interval > 0 ? settings->cutoff + buffer : INFINITY,
                    .strain = fmax(strain.most, -strain.least)};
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
static double missed_force_squared(const Snapshot *s, const Sample *samples, int count)
{
    double atoms = count, squared[LAYERS] = {0}, energy[LAYERS] = {0}, per_energy = 0;
    for (int n = 0; n < count; n++)
        for (int layer = 0; layer < LAYERS; layer++) {
            squared[layer] += samples[n].error_bounds.layer_squared[layer];
            energy[layer] += samples[n].error_bounds.layer_energy[layer];
        }
    comm_sum(s->comm, &atoms, 1);
    comm_sum(s->comm, squared, LAYERS);
    comm_sum(s->comm, energy, LAYERS);
    for (int layer = SKIN; layer <= RIM; layer++)
        if (energy[layer] > 0)
            per_energy = fmax(per_energy, squared[layer] / energy[layer]);
    const Settings *settings = &s->system->settings;
    const double allowed = watch_tolerance(settings) * s->search_interval * settings->dt;
    const double atoms_per_pair = 2;
    return fmin(atoms_per_pair * allowed * per_energy, squared[DEEP] / fmax(atoms, 1));
}

static void judge_forces(const Snapshot *s, const Region *region, Scales scales, const Home *home, Check *checks)
{
    Sample samples[MOST_SAMPLES];
    Comparison typical[MOST_SAMPLES], worst = {0, 1};
    const int count = region_sample(region, scales, samples);
    const double missed = missed_force_squared(s, samples, count), negligible = 1e-6;
    int worst_atom = 0;
    for (int n = 0; n < count; n++) {
        const Float4 got = home->forces[samples[n].atom];
        const double *want = samples[n].force;
        const ErrorBounds *bounds = &samples[n].error_bounds;
        const double distance = hypot(got.x - want[0], hypot(got.y - want[1], got.z - want[2]));
        const double error = isfinite(distance) ? fmax(distance - bounds->at_cutoff, 0) : INFINITY;
        typical[n] = (Comparison){error, negligible + sqrt(bounds->rounding_squared + missed)};
        const Comparison single = {error, 4 * typical[n].limit + sqrt(bounds->layer_squared[DEEP])};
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

static void judge_deviation(Check *check, Deviation deviation, const char *without)
{
    if (deviation.limit > 0)
        judge(check, deviation.error, deviation.limit, "atom %d", deviation.id + 1);
    else
        leave_unjudged(check, without);
}

// The last step's worst constraint, or an earlier step's if that was worse.
static void judge_constraints(const Snapshot *s, Deviation last, Check *check)
{
    const ConstraintError *earlier = &s->watch->constraint;
    if (s->steps_done == 0) {
        leave_unjudged(check, "no atom has moved");
        return;
    }
    judge_deviation(check, last, "there are none");
    if (earlier->limit > 0 && earlier->error / earlier->limit > share_of_limit(check))
        judge(check, earlier->error, earlier->limit, "step %" PRId64, earlier->step);
}

static void judge_domains(const Snapshot *s, Check *checks)
{
    Home home = find_home(s);
    judge_atoms(s, &home, &checks[CHECK_ATOMS]);
    const Scales scales = scales_of(s, &home);
    Region *region = region_create(s->system, &s->box, s->comm, s->threads, home.particles, home.count);
    judge_forces(s, region, scales, &home, checks);
    const Deviations worst = region_worst_deviations(region, scales);
    judge_constraints(s, worst.constraint, &checks[CHECK_CONSTRAINTS]);
    judge_deviation(&checks[CHECK_SITES], worst.site, "there are none");
    const DhdlFinding dhdl = dhdl_compare(s, region, scales);
    if (dhdl.limit > 0)
        judge(&checks[CHECK_DHDL], dhdl.error, dhdl.limit, "%s", dhdl.note);
    else
        leave_unjudged(&checks[CHECK_DHDL], dhdl.note);
    region_destroy(region);
    free(home.forces);

    static const CheckKind by_rank[] = {CHECK_FORCES, CHECK_WORST_FORCE, CHECK_CONSTRAINTS, CHECK_SITES};
    for (int n = 0; n < LENGTH(by_rank); n++)
        keep_worst_rank(s, &checks[by_rank[n]]);
}

// ---- Energies ----

// Shows the whole run, unless some stretch of it has failed.
static void judge_missed_energy(const Snapshot *s, const MissedEnergy *missed, Check *check)
{
    const Stretch shown = missed->worst.exposure > 0 ? missed->worst : missed->whole;
    if (shown.exposure == 0)
        leave_unjudged(check, s->search_interval == 0 ? "these lists may miss no pair, which the forces show"
                                                      : "no list was used twice");
    else
        judge(check, shown.energy / shown.exposure, missed->tolerance + shown.allowance / shown.exposure,
              "per atom, in steps %" PRId64 " to %" PRId64, shown.first_step, shown.last_step);
}

// What the lists miss has a check of its own, so any other drift of a file is the input's.
static void judge_drift(const Snapshot *s, Check *check)
{
    const System *system = s->system;
    if (!settings_conserve_energy(&system->settings)) {
        leave_unjudged(check, "this method conserves no energy");
        return;
    }
    // The conserved energy wanders by a few thousandths of a kJ/mol per atom. Until the limit is well above that, only
    // a change that stands out from the wandering counts.
    const double time = (double)s->steps_done * system->settings.dt, wandering = 0.02;
    const double limit = 2 * watch_tolerance(&system->settings), needed = wandering / limit;
    const bool too_short = time < (1 - FLT_EPSILON) * needed; // an input holds floats
    if (too_short && fabs(s->drift) * time <= wandering) {
        snprintf(check->note, sizeof check->note, "it needs a run of %g ps", needed);
        return;
    }
    judge(check, fabs(s->drift), too_short ? wandering / time : limit, "per atom");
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

static void judge_energies(const Snapshot *s, Check *checks)
{
    const System *system = s->system;
    judge_missed_energy(s, &s->watch->both_lists, &checks[CHECK_MISSED_ENERGY]);
    judge_missed_energy(s, &s->watch->inner_list, &checks[CHECK_INNER_LIST]);
    judge_drift(s, &checks[CHECK_DRIFT]);
    // The first and the last step are two draws from one ensemble, in which the potential energy varies by
    // kT sqrt(C/k). Its heat capacity C is under 2k for an atom of a liquid. Tiles start alike, so they count as one.
    const double spread =
        BOLTZMANN * system->settings.temperature_groups[0].temperature * sqrt(2 * 2.0 * system->tile_atoms);
    judge_tile_energy(system, s->first,
                      system->settings.from_checkpoint ? 6 * spread : 1e-4 * fabs(system->stored_energy),
                      &checks[CHECK_FIRST_ENERGY]);
    judge_tile_energy(system, s->last, 6 * spread, &checks[CHECK_LAST_ENERGY]);
}

Verdict verdict_reach(const Snapshot *snapshot)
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
                                  [CHECK_LAST_ENERGY] = {"last_energy", "kJ/mol", .rank = -1},
                                  [CHECK_MISSED_ENERGY] = {"missed_energy", "kJ/mol/ps", .rank = -1},
                                  [CHECK_INNER_LIST] = {"inner_list", "kJ/mol/ps", .rank = -1},
                                  [CHECK_DHDL] = {"dhdl", "kJ/mol", .rank = -1}}};
    judge_domains(snapshot, verdict.checks);
    judge_energies(snapshot, verdict.checks);
    for (CheckKind kind = 0; kind < CHECK_COUNT; kind++)
        verdict.valid &= verdict.checks[kind].outcome != OUTCOME_FAILED;
    verdict.seconds = clock_seconds() - start;
    return verdict;
}
