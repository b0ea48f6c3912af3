// Whether the constraints hold, and the virtual sites are in their places.
#include <math.h>

#include "reference/internal.h"

static void keep_worse(Deviation *worst, Deviation deviation)
{
    if (deviation.limit > 0 && (worst->limit == 0 || deviation.error / deviation.limit > worst->error / worst->limit))
        *worst = deviation;
}

static double distance(const Region *region, const double a[3], const double b[3])
{
    double s[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    box_nearest_image(region->model.box, s);
    return sqrt(s[0] * s[0] + s[1] * s[1] + s[2] * s[2]);
}

// SETTLE is exact but for rounding. LINCS is a truncated series, which leaves some thousandths among coupled triangles.
double reference_constraint_limit(bool water, double length, double rounding)
{
    return (water ? 1e-5 : 0.01) + 4 * rounding / length;
}

static Deviation constraint_deviation(const Region *region, int p, const Part *parts, int count, Scales scales)
{
    Deviation worst = {0};
    for (const Part *part = parts; part < parts + count; part++) {
        const bool water = part->type == INTERACTION_SETTLE;
        Excerpt atoms;
        if (part->k > 0 || (!water && part->type != INTERACTION_CONSTRAINT) || !region_excerpt(region, p, part, &atoms))
            continue;
        for (int side = 0; side < (water ? 3 : 1); side++) {
            const double length = region->model.system->parameters[part->item->parameters].value[side == 1];
            const double error = fabs(distance(region, atoms.x[side], atoms.x[(side + 1) % 3]) / length - 1);
            const double limit = reference_constraint_limit(water, length, scales.rounding) + scales.strain;
            keep_worse(&worst, (Deviation){error, limit, region->particles[p].id});
        }
    }
    return worst;
}

static Deviation site_deviation(const Region *region, int p, const Part *parts, int count, Scales scales)
{
    double offset[3] = {0}; // from the site to where it belongs
    int items = 0;
    for (const Part *part = parts; part < parts + count; part++) {
        Excerpt atoms;
        if (part->k > 0 || part->type < INTERACTION_SITE_1)
            continue;
        if (!region_excerpt(region, p, part, &atoms))
            return (Deviation){0};
        reference_add_site_offset(&atoms.evaluation, part->type, &atoms.item, 0, 0, offset);
        items++;
    }
    const double error = sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
    return (Deviation){error, items > 0 ? 1e-5 + 20 * scales.rounding : 0, region->particles[p].id};
}

static Deviation worst_of(const Region *region, Scales scales,
                          Deviation (*measure)(const Region *, int p, const Part *parts, int count, Scales scales))
{
    Deviation worst = {0};
#pragma omp parallel num_threads(region->threads)
    {
        Deviation own = {0};
#pragma omp for nowait
        for (int p = 0; p < region->own; p++) {
            const int *first = &region->first_part[region->particles[p].topology_index];
            keep_worse(&own, measure(region, p, region->parts + first[0], first[1] - first[0], scales));
        }
#pragma omp critical
        keep_worse(&worst, own);
    }
    return worst;
}

Deviation region_worst_constraint(const Region *region, Scales scales)
{
    return worst_of(region, scales, constraint_deviation);
}

Deviation region_worst_site(const Region *region, Scales scales)
{
    return worst_of(region, scales, site_deviation);
}
