// Spreads the charges over the mesh.
#pragma once

#include "pme/kernels/splines.h"

DEVICE void spread_charges(Lane lane, const MeshArgs *args, MeshFlavour flavour)
{
    const int slot = lane_item(lane) / LANES_PER_ATOM, order = flavour.order;
    const Float4 xq = mesh_atom(args, flavour, slot);
    if (xq.w == 0)
        return;
    Spline spline[3];
    splines_of_atom(args, order, xyz(xq), spline);
    for (int k = lane.index % LANES_PER_ATOM; k < order; k += LANES_PER_ATOM) {
        const float charge = xq.w * pick(spline[2].weight, order, k);
        const int z = spline_point(&spline[2], k);
        UNROLL
        for (int i = 0; i < order; i++) {
            UNROLL
            for (int j = 0; j < order; j++) {
                const int line = spline_point(&spline[0], i) * args->size[1] + spline_point(&spline[1], j);
                atomic_add_float(&args->charges[line * args->size[2] + z],
                                 charge * spline[0].weight[i] * spline[1].weight[j]);
            }
        }
    }
}
TUNED_KERNEL(spread_charges, MeshArgs, MeshFlavour, .scratch_bytes = 0)
