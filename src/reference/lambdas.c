// How the energy of a region's atoms changes with the lambdas. Each term is evaluated at the run's own and at the
// others.
#include <math.h>
#include <string.h>

#include "core/free_energy.h"
#include "core/memory.h"
#include "reference/internal.h"

// Any program that works in single precision must put a floor under distances, in nm, at about this one.
static const double closest = 0.004;

// The region's system as it would be at other lambdas, but for the parameters of its listed terms.
typedef struct {
    const Region *region;
    Scales scales;
    System system;
} Elsewhere;

static bool changes(const Elsewhere *other, Lambda which)
{
    return other->system.settings.free_energy.lambda[which] !=
           other->region->model.system->settings.free_energy.lambda[which];
}

// Takes a term at the run's lambdas and at the others. Its slope is by any one position. Returns its change.
static double add_term(const Elsewhere *other, double share, Potential from, Potential to, EnergyChange *change)
{
    const double energy = share * (to.energy - from.energy) / change->span;
    change->energy += energy;
    bound_rounding(&change->error_bounds, fabs(share * from.energy) + fabs(energy),
                   fabs(share * (to.slope - from.slope) / change->span), other->scales.rounding);
    return energy;
}

// ---- Pairs ----

// Returns the size of the change.
static double add_pair_terms(const Elsewhere *other, double share, PairPotentials from, PairPotentials to,
                             EnergyChange *change)
{
    return (changes(other, LAMBDA_COULOMB) ? fabs(add_term(other, share, from.coulomb, to.coulomb, change)) : 0) +
           (changes(other, LAMBDA_LJ) ? fabs(add_term(other, share, from.lj, to.lj, change)) : 0);
}

// A pair of two perturbed atoms is met from both sides.
static void add_pair(const Elsewhere *other, int p, int q, const double separation[3], EnergyChange *change)
{
    const double r = hypot(separation[0], hypot(separation[1], separation[2]));
    const Region *region = other->region;
    const Settings *settings = &other->system.settings;
    const TopologyAtom *a = region_topology(region, p), *b = region_topology(region, q);
    const bool excluded = p == q || region_excludes(region, p, q);
    Evaluation there = region->model;
    there.system = &other->system;
    PairPotentials from = reference_pair(&region->model, a, b, r, excluded),
                   to = reference_pair(&there, a, b, r, excluded);
    const double doubt = 4 * other->scales.rounding, depth = settings->cutoff - r;
    if (r >= settings->lj_cutoff + doubt)
        from.lj = to.lj = (Potential){0};
    const double size = add_pair_terms(other, b->perturbed ? 0.5 : 1, from, to, change);
    if (p != q && (r < closest || fabs(depth) < doubt || fabs(settings->lj_cutoff - r) < doubt))
        change->error_bounds.at_cutoff += size;
    if (list_may_miss(region, other->scales, p, q, separation, from.lj.slope, size) && !excluded) {
        change->missable += size;
        change->largest_missable = fmax(change->largest_missable, size);
    }
}

static void add_pairs(const Elsewhere *other, int p, EnergyChange *change)
{
    const Region *region = other->region;
    const double limit = other->system.settings.cutoff + 4 * other->scales.rounding;
    int *candidates = NULL;
    const int count = region_candidates(region, p, &candidates);
    for (const int *q = candidates; q < candidates + count; q++) {
        double d[3];
        if (reference_image(region->model.box, region->particles[p].x, region->particles[*q].x, limit, d))
            add_pair(other, p, *q, d, change);
    }
    free(candidates);
    add_pair(other, p, p, (double[3]){0}, change);
}

// ---- Listed terms ----

static bool follows_lambdas(const Elsewhere *other, const Part *part)
{
    if (part->type != INTERACTION_CHARGED_PAIR)
        return (int)part->type < LISTED_TYPES && changes(other, interaction_lambda(part->type)) &&
               system_perturbs(&other->system, part->type, part->item);
    const double role = other->system.parameters[part->item->parameters].value[PAIR_ROLE];
    return role != PAIR_FIXED && role != PAIR_FIXED_14 && (changes(other, LAMBDA_COULOMB) || changes(other, LAMBDA_LJ));
}

static void add_charged_pair(const Elsewhere *other, Excerpt *atoms, EnergyChange *change)
{
    double d[3];
    reference_separation(&atoms->evaluation, 0, 1, INFINITY, d);
    const double r = hypot(d[0], hypot(d[1], d[2]));
    const PairPotentials from = reference_charged_pair(&atoms->evaluation, &atoms->item, r);
    atoms->evaluation.system = &other->system;
    add_pair_terms(other, 1, from, reference_charged_pair(&atoms->evaluation, &atoms->item, r), change);
}

// The energy of a bonded term or a restraint of particle p at that lambda, and the forces on its atoms.
static double listed_at(const Region *region, int p, const Part *part, Excerpt *atoms, double lambda,
                        double forces[][3])
{
    const System *own = region->model.system;
    Parameters mixed;
    for (int n = 0; n < LENGTH(mixed.value); n++)
        mixed.value[n] = lambda_mix(lambda, own->end_parameters[part->item->parameters][STATE_A].value[n],
                                    own->end_parameters[part->item->parameters][STATE_B].value[n]);
    if (interaction_is_anchored(part->type)) {
        const int id = region->particles[p].id;
        const Anchor change = own->anchor_changes ? own->anchor_changes[id % own->tile_atoms] : (Anchor){0};
        double stretch[3], scaled[3];
        reference_stretch(&region->model, id, region->particles[p].x, stretch);
        box_from_fractions(region->model.box, change.fraction, scaled);
        for (int d = 0; d < 3; d++)
            stretch[d] -= (lambda - own->settings.free_energy.lambda[LAMBDA_RESTRAINT]) * (change.fixed[d] + scaled[d]);
        return reference_restraint(part->type, mixed.value, stretch, forces[0]);
    }
    System system = *own;
    system.parameters = &mixed;
    Evaluation evaluation = atoms->evaluation;
    evaluation.system = &system;
    atoms->item.parameters = 0;
    for (int k = 0; k < interaction_atoms(part->type); k++)
        reference_listed_force(&evaluation, part->type, &atoms->item, k, forces[k]);
    return reference_listed_energy(&evaluation, interaction_term(part->type), &atoms->item,
                                   interaction_atoms(part->type));
}

static void add_listed_term(const Elsewhere *other, int p, const Part *part, Excerpt *atoms, EnergyChange *change)
{
    const Region *region = other->region;
    const Lambda which = interaction_lambda(part->type);
    double before[5][3], after[5][3];
    const double own = region->model.system->settings.free_energy.lambda[which];
    const Potential from = {listed_at(region, p, part, atoms, own, before), 0};
    Potential to = {listed_at(region, p, part, atoms, other->system.settings.free_energy.lambda[which], after), 0};
    for (int k = 0; k < interaction_atoms(part->type); k++)
        for (int d = 0; d < 3; d++)
            to.slope += fabs(after[k][d] - before[k][d]);
    if (interaction_is_anchored(part->type))
        to.slope *= other->scales.cell_rounding / other->scales.rounding;
    add_term(other, 1, from, to, change);
}

// Takes the terms that begin with particle p. Returns false if a partner is beyond the region.
static bool add_listed(const Elsewhere *other, int p, EnergyChange *change)
{
    const Region *region = other->region;
    const int *first = &region->first_part[region->particles[p].topology_index];
    for (const Part *part = region->parts + first[0]; part < region->parts + first[1]; part++) {
        Excerpt atoms;
        if (part->k > 0 || !follows_lambdas(other, part))
            continue;
        if (!region_excerpt(region, p, part, &atoms))
            return false;
        if (part->type == INTERACTION_CHARGED_PAIR)
            add_charged_pair(other, &atoms, change);
        else
            add_listed_term(other, p, part, &atoms, change);
    }
    return true;
}

// ---- All of them ----

int region_perturbed_atoms(const Region *region)
{
    int count = 0;
    for (int p = 0; p < region->own; p++)
        count += region_topology(region, p)->perturbed;
    return count;
}

// The mesh's energy is linear in each lambda.
static void add_mesh(const Region *region, Scales scales, EnergyChange *change, int count)
{
    Sample *probes = NEW(Sample, region_perturbed_atoms(region));
    int perturbed = 0;
    for (int p = 0; p < region->own; p++)
        if (region_topology(region, p)->perturbed)
            probes[perturbed++].atom = p;
    const double *own = region->model.system->settings.free_energy.lambda;
    for (Lambda which = LAMBDA_COULOMB; which <= LAMBDA_LJ; which++) {
        ErrorBounds bounds = {0};
        const double slope = region_mesh_slope(region, scales, which, probes, perturbed, &bounds);
        for (int n = 0; n < count; n++) {
            const double distance = (change[n].lambda[which] - own[which]) / change[n].span;
            change[n].energy += distance * slope;
            change[n].error_bounds.rounding_squared += distance * distance * bounds.rounding_squared;
        }
    }
    free(probes);
}

bool region_change_lambdas(const Region *region, Scales scales, EnergyChange *change, int count)
{
    bool whole = true;
#pragma omp parallel for num_threads(region->threads) schedule(dynamic) reduction(&& : whole)
    for (int n = 0; n < count; n++) {
        Elsewhere other = {region, scales, *region->model.system};
        memcpy(other.system.settings.free_energy.lambda, change[n].lambda, sizeof change[n].lambda);
        for (int p = 0; p < region->own; p++) {
            if (region_topology(region, p)->perturbed &&
                (changes(&other, LAMBDA_COULOMB) || changes(&other, LAMBDA_LJ)))
                add_pairs(&other, p, &change[n]);
            whole = add_listed(&other, p, &change[n]) && whole;
        }
    }
    if (settings_have_mesh(&region->model.system->settings))
        add_mesh(region, scales, change, count);
    return whole;
}
