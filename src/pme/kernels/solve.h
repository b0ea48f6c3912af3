// Solves Poisson's equation in reciprocal space: the charges' spectrum S(m) becomes the potential's, G(m) S(m), with
//
//     G = F exp(-pi^2 m^2 / beta^2) / (pi V m^2)     times the splines' factors.
//
// Each m has the energy G |S|^2 / 2. The kernel also clears the grid of charges for the next step.
#pragma once

#include "pme/kernels/splines.h"

DEVICE float frequency(int index, int size)
{
    return (float)(2 * index < size ? index : index - size);
}

DEVICE void solve_poisson(Lane lane, const MeshArgs *args, MeshFlavour flavour)
{
    const int point = lane_item(lane), stored = args->size[2] / 2 + 1, lines = args->size[0] * args->size[1];
    float energy = 0;
    Tensor moment = tensor_zero();
    if (point < lines * stored) {
        const int z = point % stored, y = point / stored % args->size[1], x = point / stored / args->size[1];
        const Cell cell = *args->atoms.cell;
        const Vec3 m = cell_reciprocal(cell, vec3(frequency(x, args->size[0]), frequency(y, args->size[1]), (float)z));
        const float m_squared = vec_dot(m, m), inverse = point > 0 ? 1 / m_squared : 0;
        const GLOBAL float *factor = args->spline_factors;
        const float green = args->coulomb_factor_over_pi * cell.inverse.x * cell.inverse.y * cell.inverse.z *
                            factor[x] * factor[args->size[0] + y] * factor[args->size[0] + args->size[1] + z] *
                            fast_exp(-args->pi_over_beta_squared * m_squared) * inverse;
        const Float2 charge = args->spectrum[point], potential = {green * charge.x, green * charge.y};
        args->spectrum[point] = potential;

        // A real transform stores one of m and -m, except in the planes that are their own mirror images.
        energy = (z == 0 || 2 * z == args->size[2] ? 0.5F : 1) * (potential.x * charge.x + potential.y * charge.y);
        if (point == 0)
            energy = args->background * cell.inverse.x * cell.inverse.y * cell.inverse.z;
        moment.xx = moment.yy = moment.zz = energy;
        moment = tensor_add_outer(moment, m, vec_scale(-2 * energy * (inverse + args->pi_over_beta_squared), m));

        for (int n = point; n < lines * args->size[2]; n += lines * stored)
            args->charges[n] = 0;
    }
    if (flavour.energies) {
        team_add_sum(lane, args->atoms.sums, TERM_COULOMB_MESH, energy);
        team_add_tensor(lane, args->atoms.sums, SUM_MOMENT, moment);
    }
}
TUNED_KERNEL(solve_poisson, MeshArgs, MeshFlavour, .scratch_bytes = 0)
