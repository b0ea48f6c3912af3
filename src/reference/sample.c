// The forces on a sample of a region's atoms.
#include <math.h>

#include "core/memory.h"
#include "reference/internal.h"

static double norm(const double v[3])
{
    return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

// ---- The choice ----

// Perturbed atoms are few and have kernels of their own, so they count as a place, wherever they are.
enum { INTERIOR = 13, PERTURBED = 27, PLACES, PER_OUTER_PLACE = 12, MOST_PERTURBED = 96 };

// The face, edge or corner that a real atom is near, or the interior. Halos matter only at the former.
static int place_of(const Region *region, int p)
{
    const System *system = region->model.system;
    if (region_topology(region, p)->mass == 0)
        return PLACES;
    if (region_topology(region, p)->perturbed)
        return PERTURBED;
    double fraction[3];
    box_to_fractions(region->model.box, region->particles[p].x, fraction);
    int place = 0;
    for (int d = 0; d < 3; d++) {
        const double half = region->bounds.half_width[d], from_centre = fraction[d] - region->bounds.centre[d];
        const bool outer =
            3 * fabs(from_centre) > half && (half - fabs(from_centre)) * region->height[d] < system->settings.cutoff;
        place = 3 * place + (!outer ? 1 : from_centre < 0 ? 0 : 2);
    }
    return place;
}

// Takes evenly spaced atoms of each place.
static int choose(const Region *region, Sample *samples)
{
    unsigned char *places = NEW(unsigned char, region->own);
#pragma omp parallel for num_threads(region->threads)
    for (int p = 0; p < region->own; p++)
        places[p] = place_of(region, p);
    int atoms[PLACES + 1] = {0}, credit[PLACES] = {0}, count = 0;
    for (int p = 0; p < region->own; p++)
        atoms[places[p]]++;
    const int interior = MOST_SAMPLES - (PERTURBED - 1) * PER_OUTER_PLACE - (atoms[PERTURBED] > 0 ? MOST_PERTURBED : 0);
    for (int p = 0; p < region->own; p++) {
        const int place = places[p];
        if (place == PLACES)
            continue;
        credit[place] += place == INTERIOR ? interior : place == PERTURBED ? MOST_PERTURBED : PER_OUTER_PLACE;
        if (credit[place] >= atoms[place]) {
            credit[place] -= atoms[place];
            samples[count++] = (Sample){.atom = p, .id = region->particles[p].id};
        }
    }
    free(places);
    return count;
}

// ---- The forces on one particle ----

static void add_pair(const Region *region, Scales scales, int q, const double separation[3], Sample *probe)
{
    const Settings *settings = &region->model.system->settings;
    const double r = norm(separation), depth = settings->cutoff - r;
    const PairPotentials pair = reference_pair(&region->model, region_topology(region, probe->atom),
                                               region_topology(region, q), r, region_excludes(region, probe->atom, q));
    ErrorBounds *bounds = &probe->error_bounds;
    if (fabs(depth) < 4 * scales.rounding)
        bounds->at_cutoff += fabs(pair.coulomb.slope);
    if (fabs(settings->lj_cutoff - r) < 4 * scales.rounding)
        bounds->at_cutoff += fabs(pair.lj.slope);
    if (depth <= 0 || r == 0)
        return;

    const double coulomb = pair.coulomb.slope, lj = r < settings->lj_cutoff ? pair.lj.slope : 0, slope = coulomb + lj;
    for (int d = 0; d < 3; d++)
        probe->force[d] -= slope * separation[d] / r;
    bound_rounding(bounds, fabs(coulomb) + fabs(lj), (2 * fabs(coulomb) + 13 * fabs(lj)) / r, scales.rounding);
    const double energy = fabs(slope) * depth / 2;
    if (!list_may_miss(region, scales, probe->atom, q, separation, lj, energy))
        return;
    for (int layer = 0; layer < LAYERS; layer++)
        if (layer == DEEP || depth < scales.depth[layer]) {
            bounds->layer_squared[layer] += slope * slope;
            bounds->layer_energy[layer] += energy;
        }
}

static void add_pairs(const Region *region, Scales scales, Sample *probe)
{
    const double limit = region->model.system->settings.cutoff + 4 * scales.rounding;
    int *candidates = NULL;
    const int count = region_candidates(region, probe->atom, &candidates);
    for (const int *q = candidates; q < candidates + count; q++) {
        double separation[3];
        if (reference_image(region->model.box, region->particles[probe->atom].x, region->particles[*q].x, limit,
                            separation))
            add_pair(region, scales, *q, separation, probe);
    }
    free(candidates);
}

// Returns false if a partner is beyond the region.
static bool add_listed(const Region *region, Scales scales, Sample *probe)
{
    const Particle *particle = &region->particles[probe->atom];
    const int *first = &region->first_part[particle->topology_index];
    for (const Part *part = region->parts + first[0]; part < region->parts + first[1]; part++) {
        double force[3] = {0};
        if (interaction_is_anchored(part->type)) {
            const double *value = region->model.system->parameters[part->item->parameters].value;
            double stretch[3], squared = 0;
            reference_stretch(&region->model, particle->id, particle->x, stretch);
            reference_restraint(part->type, value, stretch, force);
            for (int d = 0; d < 3; d++)
                squared += value[d] != 0 ? stretch[d] * stretch[d] : 0;
            // A force that keeps an atom out turns quickly near the anchor.
            const double turning = value[3] < 0 ? norm(force) / fmax(sqrt(squared), AT_ANCHOR) : 0;
            bound_rounding(&probe->error_bounds, norm(force), norm(value) + turning, scales.cell_rounding);
        } else if ((int)part->type < LISTED_TYPES) {
            Excerpt atoms;
            if (!region_excerpt(region, probe->atom, part, &atoms))
                return false;
            const double stiffness = reference_listed_force(&atoms.evaluation, part->type, &atoms.item, part->k, force);
            bound_rounding(&probe->error_bounds, norm(force), stiffness, scales.rounding);
        }
        for (int d = 0; d < 3; d++)
            probe->force[d] += force[d];
    }
    return true;
}

// ---- Virtual sites ----

// The probes are the samples, and after them the sites that an earlier probe helps to build.
typedef struct {
    int builder; // that probe
    const Part *part;
    bool unknown; // its force depends on atoms beyond the region, or on a rounding
} Lineage;

static int add_site_probes(const Region *region, Sample **probes, Lineage **lineage, int count)
{
    for (int n = 0; n < count; n++) {
        const int p = (*probes)[n].atom, index = region->particles[p].topology_index;
        for (const Part *part = region->parts + region->first_part[index];
             part < region->parts + region->first_part[index + 1]; part++) {
            Excerpt atoms;
            if (part->type < INTERACTION_SITE_1 || part->k == 0)
                continue;
            if (!region_excerpt(region, p, part, &atoms) ||
                (comm_size(region->comm) > 1 && !region_reaches(region, &region->bounds, atoms.x[0], REGION_MARGIN))) {
                (*lineage)[n].unknown = true;
                continue;
            }
            RESIZE(*probes, count + 1)[count] = (Sample){.atom = atoms.particle[0]};
            RESIZE(*lineage, count + 1)[count] = (Lineage){n, part, false};
            count++;
        }
    }
    return count;
}

static void pass_on(const Region *region, Scales scales, const Sample *site, const Part *part, Sample *builder)
{
    Excerpt atoms;
    region_excerpt(region, builder->atom, part, &atoms);
    double gain_squared = 0; // about how much the construction magnifies an error
    for (int d = 0; d < 3; d++) {
        double share[3];
        reference_site_share(&atoms.evaluation, part->type, &atoms.item, part->k, (double[]){d == 0, d == 1, d == 2},
                             share);
        for (int e = 0; e < 3; e++)
            builder->force[e] += site->force[d] * share[e];
        gain_squared = fmax(gain_squared, norm(share) * norm(share));
    }
    ErrorBounds *bounds = &builder->error_bounds;
    const double size = sqrt(gain_squared) * norm(site->force), shortest_arm = 0.05;
    bound_rounding(bounds, size, size / shortest_arm, scales.rounding);
    bounds->rounding_squared += gain_squared * site->error_bounds.rounding_squared;
    bounds->at_cutoff += sqrt(3 * gain_squared) * site->error_bounds.at_cutoff;
    for (int layer = 0; layer < LAYERS; layer++) {
        bounds->layer_squared[layer] += gain_squared * site->error_bounds.layer_squared[layer];
        bounds->layer_energy[layer] += fmin(gain_squared, 1) * site->error_bounds.layer_energy[layer];
    }
}

int region_sample(const Region *region, Scales scales, Sample samples[MOST_SAMPLES])
{
    Sample *probes = NEW(Sample, MOST_SAMPLES);
    Lineage *lineage = NEW(Lineage, MOST_SAMPLES);
    const int chosen = choose(region, probes), count = add_site_probes(region, &probes, &lineage, chosen);
#pragma omp parallel for num_threads(region->threads) schedule(dynamic)
    for (int n = 0; n < count; n++) {
        add_pairs(region, scales, &probes[n]);
        lineage[n].unknown |=
            !add_listed(region, scales, &probes[n]) || region_is_at_window_joint(region, scales, probes[n].atom);
    }
    if (settings_have_mesh(&region->model.system->settings))
        region_add_mesh(region, scales, probes, count);
    for (int n = count - 1; n >= chosen; n--) {
        pass_on(region, scales, &probes[n], lineage[n].part, &probes[lineage[n].builder]);
        lineage[lineage[n].builder].unknown |= lineage[n].unknown;
    }
    int known = 0;
    for (int n = 0; n < chosen; n++)
        if (!lineage[n].unknown)
            samples[known++] = probes[n];
    free(lineage);
    free(probes);
    return known;
}
