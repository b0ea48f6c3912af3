// The listed potentials. Each sees its atoms from the first, and gives the forces on the others; the first atom's is
// minus their sum.
#pragma once

#include "backends/kernel.h"

typedef struct {
    Vec3 x[4];     // x[0] is the origin
    Vec3 force[4]; // force[0] is left to the caller
    float energy, coulomb;
} ListedTerm;

// Guards divisions by the squared normal of a straight angle, where the force has no direction.
#define TINY 1e-24F

// k (r - b0)^2 / 2, with parameters (b0, k)
DEVICE void harmonic_bond(ListedTerm *term, Float4 parameters)
{
    const float squared = vec_dot(term->x[1], term->x[1]), inverse = fast_rsqrt(squared + TINY);
    const float stretch = squared * inverse - parameters.x;
    term->energy = 0.5F * parameters.y * stretch * stretch;
    term->force[1] = vec_scale(-parameters.y * stretch * inverse, term->x[1]);
}

// c12/r^12 - c6/r^6 and a plain Coulomb term, with parameters (c6, c12, scaled Coulomb factor)
DEVICE void scaled_pair(ListedTerm *term, Float4 parameters, float charges)
{
    const float inverse = fast_rsqrt(vec_dot(term->x[1], term->x[1])), inverse_2 = inverse * inverse;
    const float inverse_6 = inverse_2 * inverse_2 * inverse_2;
    const float attraction = parameters.x * inverse_6, repulsion = parameters.y * inverse_6 * inverse_6;
    term->energy = repulsion - attraction;
    term->coulomb = parameters.z * charges * inverse;
    term->force[1] = vec_scale((12 * repulsion - 6 * attraction + term->coulomb) * inverse_2, term->x[1]);
}

// k (theta - theta0)^2 / 2, with parameters (theta0, k). An outer atom opens the angle by moving at right angles to
// its arm, in the plane of the two.
DEVICE void harmonic_angle(ListedTerm *term, Float4 parameters)
{
    const Vec3 a = vec_scale(-1, term->x[1]), b = vec_sub(term->x[2], term->x[1]), normal = vec_cross(a, b);
    const float squared = vec_dot(normal, normal), inverse = fast_rsqrt(squared + TINY);
    const float bend = atan2f(squared * inverse, vec_dot(a, b)) - parameters.x;
    const float torque = parameters.y * bend * inverse;
    const Vec3 on_first = vec_scale(torque / vec_dot(a, a), vec_cross(normal, a));
    term->energy = 0.5F * parameters.y * bend * bend;
    term->force[2] = vec_scale(torque / vec_dot(b, b), vec_cross(b, normal));
    term->force[1] = vec_scale(-1, vec_add(on_first, term->force[2]));
}

// k (1 + cos(n phi - phase)), with parameters (k, k cos phase, k sin phase, n >= 0). cos n phi and sin n phi come from
// repeated rotation, so phi itself is never needed. The forces are in the form of Blondel and Karplus (1996).
DEVICE void periodic_dihedral(ListedTerm *term, Float4 parameters)
{
    const Vec3 a = vec_scale(-1, term->x[1]), axis = vec_sub(term->x[2], term->x[1]),
               b = vec_sub(term->x[2], term->x[3]);
    const Vec3 m = vec_cross(a, axis), n = vec_cross(axis, b);
    const float inverse_m = fast_rsqrt(vec_dot(m, m) + TINY), inverse_n = fast_rsqrt(vec_dot(n, n) + TINY);
    const float axis_squared = vec_dot(axis, axis), length = sqrtf(axis_squared);
    const float cosine = vec_dot(m, n) * inverse_m * inverse_n, sine = length * vec_dot(a, n) * inverse_m * inverse_n;
    float cos_n = 1, sin_n = 0;
    NO_UNROLL
    for (int turns = (int)parameters.w; turns > 0; turns--) {
        const float turned = cos_n * cosine - sin_n * sine;
        sin_n = sin_n * cosine + cos_n * sine;
        cos_n = turned;
    }
    term->energy = parameters.x + parameters.y * cos_n + parameters.z * sin_n;
    const float slope = parameters.w * (parameters.z * cos_n - parameters.y * sin_n);

    const Vec3 on_first = vec_scale(-slope * length * inverse_m * inverse_m, m);
    const Vec3 on_last = vec_scale(slope * length * inverse_n * inverse_n, n);
    const Vec3 lever =
        vec_step(vec_scale(vec_dot(a, axis) / axis_squared, on_first), -vec_dot(b, axis) / axis_squared, on_last);
    term->force[1] = vec_sub(lever, on_first);
    term->force[2] = vec_scale(-1, vec_add(lever, on_last));
    term->force[3] = on_last;
}
