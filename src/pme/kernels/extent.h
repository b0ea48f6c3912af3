// Finds how far a rank's atoms can reach along the cell's vectors. Each team takes a share; the host joins the shares.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/atoms.h"

// In cell vectors, from the centre of the cell. Without atoms, least is above most.
typedef struct {
    float least[3], most[3];
} Extent;

typedef struct {
    GLOBAL Extent *extents; // by team
    Atoms atoms;
    int teams;
    int uncharged_too; // because there is a dispersion grid
    float travel;
} ExtentArgs;

DEVICE void measure_extent(Lane lane, const ExtentArgs *args)
{
    const Atoms *atoms = &args->atoms;
    const Cell cell = *atoms->cell;
    Vec3 lower = vec3(1e9F, 1e9F, 1e9F), upper = vec_scale(-1, lower);
    const int share = (atoms_home_slots(atoms) + args->teams - 1) / args->teams;
    const int end = int_min((lane.team + 1) * share, atoms_home_slots(atoms));
    for (int slot = lane.team * share + lane.index; slot < end; slot += TEAM)
        if (args->uncharged_too ? atoms->id[slot] >= 0 : atoms->xq[slot].w != 0) {
            const Vec3 fraction = vec_add(cell_fractions(cell, xyz(atoms->xq[slot])), atoms->centre);
            lower = vec_min(lower, fraction);
            upper = vec_max(upper, fraction);
        }
    const float least[3] = {lower.x, lower.y, lower.z}, most[3] = {upper.x, upper.y, upper.z};
    Extent extent;
    UNROLL
    for (int d = 0; d < 3; d++) {
        const Vec3 normal = cell_reciprocal(cell, vec3((float)(d == 0), (float)(d == 1), (float)(d == 2)));
        const float margin = args->travel * sqrtf(vec_dot(normal, normal));
        extent.least[d] = -team_most(lane, -least[d]) - margin;
        extent.most[d] = team_most(lane, most[d]) + margin;
    }
    if (lane.index == 0)
        args->extents[lane.team] = extent;
}
KERNEL(measure_extent, ExtentArgs)
