// Whether the constraints hold, and the virtual sites are in their places.
#include <math.h>

#include "reference/internal.h"

static void keep_worse(Deviation *worst, Deviation deviation)
{
    if (deviation.limit > 0 && (worst->limit == 0 || deviation.error / deviation.limit > worst->error / worst->limit))
        *worst = deviation;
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
            const double error =
                fabs(box_distance(region->model.box, atoms.x[side], atoms.x[(side + 1) % 3]) / length - 1);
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
        reference_add_site_offset(&atoms.evaluation, part->type, &atoms.item, 0, offset);
        items++;
    }
    const double error = sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
    return (Deviation){error, items > 0 ? 1e-5 + 20 * scales.rounding : 0, region->particles[p].id};
}

Deviations region_worst_deviations(const Region *region, Scales scales)
{
    Deviations worst = {0};
#pragma omp parallel num_threads(region->threads)
    {
        Deviations own = {0};
#pragma omp for nowait
        for (int p = 0; p < region->own; p++) {
            const int *first = &region->first_part[region->particles[p].topology_index], count = first[1] - first[0];
            keep_worse(&own.constraint, constraint_deviation(region, p, region->parts + first[0], count, scales));
            keep_worse(&own.site, site_deviation(region, p, region->parts + first[0], count, scales));
        }
#pragma omp critical
        {
            keep_worse(&worst.constraint, own.constraint);
            keep_worse(&worst.site, own.site);
        }
    }
    return worst;
}
