// LINCS for constraints that form a network, as when all bonds are constrained.
//
// LINCS's series for the inverse of the coupling matrix is the same as Jacobi's iteration, in which every constraint
// at once is corrected as if it were alone. So a lane takes one atom and moves it by the corrections of its own
// constraints. Both ends of a constraint compute it, with equal and opposite results, and no atomics or matrix are
// needed.
#pragma once

#include "update/kernels/constraints.h"
#include "update/kernels/partners.h"

// A Partner's values.
enum { NETWORK_LENGTH, NETWORK_REDUCED_MASS, NETWORK_INVERSE_MASS };

typedef enum {
    SWEEP_PROJECT,  // aims the bonds' projections on their old directions at their lengths
    SWEEP_ROTATE,   // aims them shorter, by as much as rotation has stretched the bonds
    SWEEP_CONTINUE, // keeps the aim
    SWEEP_MEASURE,  // only sums the errors
} Sweep;

typedef struct {
    PartnerArrays network;
    GLOBAL Float4 *edges;     // the old bond, and the aim for its dot product with its change
    GLOBAL Float4 *from, *to; // by slot: how far each atom moves in this step
    Atoms atoms;
    int members;
    int sweep;
    float moment_factor; // 1/dt^2 on an energy step, and otherwise 0
} NetworkArgs;

DEVICE void sweep_atom(const NetworkArgs *args, Member member, Tensor *moment, float *squared_errors)
{
    const Vec3 own_move = xyz(args->from[member.slot]);
    Vec3 move = own_move;
    for (int k = 0; k < member.count; k++) {
        const int edge = member.first_edge + k, other = args->network.edge_slot[edge];
        if (other < 0)
            continue;
        const Partner partner = args->network.table[member.first_partner + k];
        const Vec3 change = vec_sub(xyz(args->from[other]), own_move);
        Float4 aim;
        if (args->sweep == SWEEP_PROJECT)
            aim = with_w(
                cell_difference(*args->atoms.cell, xyz(args->atoms.xq[other]), xyz(args->atoms.xq[member.slot])), 0);
        else
            aim = args->edges[edge];
        const Vec3 old_bond = xyz(aim), bond = vec_add(old_bond, change);
        const float length = partner.value[NETWORK_LENGTH], old_squared = vec_dot(old_bond, old_bond);
        const float old_length = sqrtf(old_squared), stretch = vec_dot(old_bond, change);
        if (args->sweep == SWEEP_PROJECT)
            aim.w = old_length * (length - old_length);
        if (args->sweep == SWEEP_ROTATE)
            aim.w = stretch - old_length * lincs_rotation_excess(length, bond);
        if (args->sweep == SWEEP_PROJECT || args->sweep == SWEEP_ROTATE)
            args->edges[edge] = aim;

        const Vec3 pull = vec_scale(partner.value[NETWORK_REDUCED_MASS] * (stretch - aim.w) / old_squared, old_bond);
        move = vec_step(move, partner.value[NETWORK_INVERSE_MASS], pull);
        // Each end adds half.
        *moment = tensor_add_outer(*moment, old_bond, vec_scale(-0.5F * args->moment_factor, pull));
        *squared_errors += 0.5F * lincs_squared_error(length, bond);
    }
    args->to[member.slot] = with_w(move, 0);
}

DEVICE void sweep_network(Lane lane, const NetworkArgs *args)
{
    Tensor moment = tensor_zero();
    float squared_errors = 0;
    if (lane_item(lane) < args->members) {
        const Member member = args->network.members[lane_item(lane)];
        sweep_atom(args, member, &moment, &squared_errors);
        if (member.slot >= atoms_home_slots(&args->atoms)) {
            moment = tensor_zero();
            squared_errors = 0;
        }
    }
    if (args->sweep == SWEEP_MEASURE)
        team_add_sum(lane, args->atoms.sums, SUM_CONSTRAINT_ERROR, squared_errors);
    else if (args->moment_factor != 0)
        team_add_tensor(lane, args->atoms.sums, SUM_MOMENT, moment);
}
KERNEL(sweep_network, NetworkArgs)
