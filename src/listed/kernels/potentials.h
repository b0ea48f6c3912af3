// The listed potentials. Each sees its atoms from the first, and adds to the forces on the others; the first atom's is
// minus their sum.
#pragma once

#include "backends/kernel.h"

enum { TERM_ATOMS = 5 }; // at most

typedef struct {
    Vec3 x[TERM_ATOMS];     // x[0] is the origin
    Vec3 force[TERM_ATOMS]; // force[0] is left to the caller
    float energy, coulomb;
} ListedTerm;

// Guards divisions by the squared normal of a straight angle, where the force has no direction.
#define TINY 1e-24F

// k (r - b0)^2 / 2, between the first atom and another
DEVICE void harmonic_bond(ListedTerm *term, int other, float b0, float k)
{
    const float squared = vec_dot(term->x[other], term->x[other]), inverse = fast_rsqrt(squared + TINY);
    const float stretch = squared * inverse - b0;
    term->energy += 0.5F * k * stretch * stretch;
    term->force[other] = vec_step(term->force[other], -k * stretch * inverse, term->x[other]);
}

// k (r^2 - b0^2)^2 / 4
DEVICE void quartic_bond(ListedTerm *term, float b0_squared, float k)
{
    const float excess = vec_dot(term->x[1], term->x[1]) - b0_squared;
    term->energy = 0.25F * k * excess * excess;
    term->force[1] = vec_scale(-k * excess, term->x[1]);
}

// c12/r^12 - c6/r^6 + coulomb/r
DEVICE void scaled_pair(ListedTerm *term, float c6, float c12, float coulomb)
{
    const float inverse = fast_rsqrt(vec_dot(term->x[1], term->x[1])), inverse_2 = inverse * inverse;
    const float inverse_6 = inverse_2 * inverse_2 * inverse_2;
    const float attraction = c6 * inverse_6, repulsion = c12 * inverse_6 * inverse_6;
    term->energy = repulsion - attraction;
    term->coulomb = coulomb * inverse;
    term->force[1] = vec_scale((12 * repulsion - 6 * attraction + term->coulomb) * inverse_2, term->x[1]);
}

// ---- Angles ----

// k (theta - rest)^2 / 2, or k (cos theta - rest)^2 / 2. An outer atom opens the angle by moving at right angles to its
// arm, in the plane of the two.
DEVICE void harmonic_angle(ListedTerm *term, bool in_cosine, float rest, float k)
{
    const Vec3 a = vec_scale(-1, term->x[1]), b = vec_sub(term->x[2], term->x[1]), normal = vec_cross(a, b);
    const float squared = vec_dot(normal, normal), a_squared = vec_dot(a, a), b_squared = vec_dot(b, b);
    const float inverse = fast_rsqrt((in_cosine ? a_squared * b_squared : squared) + TINY);
    const float bend = (in_cosine ? vec_dot(a, b) * inverse : atan2f(squared * inverse, vec_dot(a, b))) - rest;
    const float torque = (in_cosine ? -k : k) * bend * inverse; // dE/dtheta over the length of the normal
    const Vec3 on_first = vec_scale(torque / a_squared, vec_cross(normal, a));
    term->energy = 0.5F * k * bend * bend;
    term->force[2] = vec_scale(torque / b_squared, vec_cross(b, normal));
    term->force[1] = vec_scale(-1, vec_add(on_first, term->force[2]));
}

// ---- Dihedrals ----

// A dihedral phi and its gradient, in the form of Blondel and Karplus, J. Comput. Chem. 17, 1132 (1996).
typedef struct {
    Float2 turn;                   // cos phi, sin phi
    Vec3 by_first, by_last;        // the gradient by the outer atoms
    float first_along, last_along; // how far along the axis their arms reach, as a share of it
} Dihedral;

// Of the four atoms from `first` on.
DEVICE Dihedral dihedral_of(const ListedTerm *term, int first)
{
    const Vec3 *x = &term->x[first];
    const Vec3 a = vec_sub(x[0], x[1]), axis = vec_sub(x[2], x[1]), b = vec_sub(x[2], x[3]);
    const Vec3 m = vec_cross(a, axis), n = vec_cross(axis, b);
    const float inverse_m = fast_rsqrt(vec_dot(m, m) + TINY), inverse_n = fast_rsqrt(vec_dot(n, n) + TINY);
    const float axis_squared = vec_dot(axis, axis), inverse = fast_rsqrt(axis_squared), span = axis_squared * inverse;
    const Dihedral dihedral = {{vec_dot(m, n) * inverse_m * inverse_n, span * vec_dot(a, n) * inverse_m * inverse_n},
                               vec_scale(span * inverse_m * inverse_m, m),
                               vec_scale(-span * inverse_n * inverse_n, n),
                               vec_dot(a, axis) * inverse * inverse,
                               vec_dot(b, axis) * inverse * inverse};
    return dihedral;
}

// `slope` is dE/dphi.
DEVICE void add_dihedral_forces(ListedTerm *term, int first, Dihedral dihedral, float slope)
{
    const Vec3 on_first = vec_scale(-slope, dihedral.by_first), on_last = vec_scale(-slope, dihedral.by_last);
    const Vec3 lever = vec_step(vec_scale(dihedral.first_along, on_first), -dihedral.last_along, on_last);
    Vec3 *force = &term->force[first];
    force[0] = vec_add(force[0], on_first);
    force[1] = vec_add(force[1], vec_sub(lever, on_first));
    force[2] = vec_sub(force[2], vec_add(lever, on_last));
    force[3] = vec_add(force[3], on_last);
}

// The cosine and sine of the sum of two angles.
DEVICE Float2 add_turns(Float2 a, Float2 b)
{
    const Float2 sum = {a.x * b.x - a.y * b.y, a.y * b.x + a.x * b.y};
    return sum;
}

// c + the sum of a_n cos n phi + b_n sin n phi, which covers any number of periodic terms and the Ryckaert-Bellemans
// form. `head` is (c, the number of entries in `tail`, a_1, b_1), and `tail` goes on with (a_2, b_2, a_3, b_3). The
// multiples of phi come from repeated rotation, so phi itself is never needed. Returns dE/dphi.
DEVICE float torsion_series(ListedTerm *term, Float2 turn, Float4 head, const GLOBAL Float4 *tail)
{
    float slope = head.w * turn.x - head.z * turn.y;
    term->energy = head.x + head.z * turn.x + head.w * turn.y;
    Float2 odd = turn;
    NO_UNROLL
    for (int entry = 0; entry < (int)head.y; entry++) {
        const Float4 c = tail[entry];
        const Float2 even = add_turns(odd, turn);
        odd = add_turns(even, turn);
        const float n = (float)(2 * entry + 2);
        term->energy += c.x * even.x + c.y * even.y + c.z * odd.x + c.w * odd.y;
        slope += n * (c.y * even.x - c.x * even.y) + (n + 1) * (c.w * odd.x - c.z * odd.y);
    }
    return slope;
}

// k (phi - xi0)^2 / 2, the short way round, with parameters (cos xi0, -sin xi0, k). Returns dE/dphi.
DEVICE float harmonic_torsion(ListedTerm *term, Float2 turn, Float4 parameters)
{
    const Float2 back = {parameters.x, parameters.y}, difference = add_turns(turn, back);
    const float twist = atan2f(difference.y, difference.x);
    term->energy = 0.5F * parameters.z * twist * twist;
    return parameters.z * twist;
}

// The value and slope at t of the cubic that has the given ones at 0 and at 1.
DEVICE Float2 hermite(float t, float value_0, float slope_0, float value_1, float slope_1)
{
    const float rise = value_1 - value_0, cubic = slope_0 + slope_1 - 2 * rise, square = rise - slope_0 - cubic;
    const Float2 result = {value_0 + t * (slope_0 + t * (square + t * cubic)),
                           slope_0 + t * (2 * square + 3 * t * cubic)};
    return result;
}

// CMAP: a bicubic patch over two successive dihedrals, with parameters (the grid, its points per side, points per
// radian). `grids` is System.cmap, with derivatives per spacing of the grid.
DEVICE void correction_map(ListedTerm *term, Float4 parameters, const GLOBAL Float4 *grids)
{
    const Dihedral phi = dihedral_of(term, 0), psi = dihedral_of(term, 1);
    const int size = (int)parameters.y;
    const float u = 0.5F * parameters.y + parameters.z * atan2f(phi.turn.y, phi.turn.x);
    const float v = 0.5F * parameters.y + parameters.z * atan2f(psi.turn.y, psi.turn.x);
    const int a = index_within(u, size), b = index_within(v, size);

    // First along psi, on the grid lines at either side of phi.
    Float2 energy[2], by_phi[2];
    UNROLL
    for (int side = 0; side < 2; side++) {
        const int line = ((int)parameters.x * size + (a + side < size ? a + side : 0)) * size;
        const Float4 low = grids[line + b], high = grids[line + (b + 1 < size ? b + 1 : 0)];
        energy[side] = hermite(v - (float)b, low.x, low.z, high.x, high.z);
        by_phi[side] = hermite(v - (float)b, low.y, low.w, high.y, high.w);
    }
    const Float2 value = hermite(u - (float)a, energy[0].x, by_phi[0].x, energy[1].x, by_phi[1].x);
    const Float2 by_psi = hermite(u - (float)a, energy[0].y, by_phi[0].y, energy[1].y, by_phi[1].y);
    term->energy = value.x;
    add_dihedral_forces(term, 0, phi, parameters.z * value.y);
    add_dihedral_forces(term, 1, psi, parameters.z * by_psi.x);
}
