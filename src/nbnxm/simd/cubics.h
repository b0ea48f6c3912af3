// The polynomial of Coulomb's smooth force, cut into a cubic for each of 32 intervals of r^2. With SIMD_PICKS, picking
// four coefficients takes fewer instructions than the whole polynomial has terms.
//
// An interval's number is five bits of a float, the *key*, which rises with r^2 through almost two octaves. So the
// intervals are narrowest near r = 0, where the force bends most.
#pragma once

#include "backends/cpu/simd.h"

#include <float.h>

#include "core/polynomial.h"
#include "core/units.h"
#include "nbnxm/kernels/pair_potential.h"

enum { OCTAVE_BITS = 4, CUBIC_INTERVALS = 2 << OCTAVE_BITS };

static const float first_key = 2.5F;

typedef struct {
    float coefficient[4][CUBIC_INTERVALS]; // by the power of r^2
    float per_r_squared;
} Cubics;

DEVICE SimdInt interval_of(SimdFloat key)
{
    return (SimdInt)key >> (FLT_MANT_DIG - 1 - OCTAVE_BITS);
}

// Gives anything beyond the cut-off.
DEVICE SimdFloat cubics_at(const Cubics *cubics, SimdFloat r_squared)
{
    const SimdInt interval = interval_of(first_key + r_squared * cubics->per_r_squared);
    SimdFloat sum = simd_pick(cubics->coefficient[3], interval);
    SIMD_UNROLL
    for (int power = 2; power >= 0; power--)
        sum = sum * r_squared + simd_pick(cubics->coefficient[power], interval);
    return sum;
}

static inline double smooth_force_at(const SmoothPart *smooth, double r_squared)
{
    double coefficients[HIGHEST_DEGREE + 1];
    for (int power = 0; power <= HIGHEST_DEGREE; power++)
        coefficients[power] = smooth->force[power];
    return polynomial_at(coefficients, HIGHEST_DEGREE, r_squared - smooth->middle, NULL);
}

// Newton's divided differences at Chebyshev's nodes, multiplied out.
static inline void fit_cubic(const SmoothPart *smooth, double start, double width, double cubic[4])
{
    double node[4];
    for (int k = 0; k < 4; k++) {
        node[k] = start + width * (1 + cos(PI * (k + 0.5) / 4)) / 2;
        cubic[k] = smooth_force_at(smooth, node[k]);
    }
    for (int order = 1; order < 4; order++)
        for (int k = 3; k >= order; k--)
            cubic[k] = (cubic[k] - cubic[k - 1]) / (node[k] - node[k - order]);
    for (int order = 2; order >= 0; order--)
        for (int k = order; k < 3; k++)
            cubic[k] -= node[order] * cubic[k + 1];
}

// Returns whether they depart from the polynomial by no more than rounding does.
static inline bool fit_cubics(const SmoothPart *smooth, Cubics *cubics)
{
    cubics->per_r_squared = 2.999F * first_key / (2 * smooth->middle);
    const double rounding = 2 * FLT_EPSILON * fabs(smooth_force_at(smooth, 0));
    for (float key = first_key, step; key < 4 * first_key; key += step) {
        step = ldexpf(1, ilogbf(key) - OCTAVE_BITS);
        const double start = (double)(key - first_key) / cubics->per_r_squared;
        double cubic[4];
        fit_cubic(smooth, start, (double)step / cubics->per_r_squared, cubic);
        for (int power = 0; power < 4; power++)
            cubics->coefficient[power][interval_of(simd_float(key))[0] % CUBIC_INTERVALS] = (float)cubic[power];
        // With those nodes, the error is largest at the interval's ends.
        if (!(fabs(polynomial_at(cubic, 3, start, NULL) - smooth_force_at(smooth, start)) <= rounding))
            return false;
    }
    return true;
}

// NULL if they would not be accurate. Each thread keeps its own, until it asks for those of another polynomial.
static inline const Cubics *cubics_of(const SmoothPart *smooth)
{
    static _Thread_local SmoothPart fitted;
    static _Thread_local Cubics cubics;
    static _Thread_local bool accurate;
    bool same = fitted.middle == smooth->middle;
    for (int power = 0; power <= HIGHEST_DEGREE; power++)
        same &= fitted.force[power] == smooth->force[power];
    if (!same) {
        fitted = *smooth;
        accurate = fit_cubics(smooth, &cubics);
    }
    return accurate ? &cubics : NULL;
}
