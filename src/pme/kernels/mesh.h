// What the mesh's kernels share with their SIMD forms: the arguments, and the formulas of Essmann et al. (1995).
#pragma once

#include "core/kernels/real.h"

#include "core/kernels/atoms.h"
#include "pme/kernels/region.h"

enum { HIGHEST_ORDER = 6 };

typedef struct {
    GLOBAL float *charges, *potential; // real grids, of the brick
    GLOBAL Float2 *spectrum;           // of the columns
    GLOBAL int *strays;                // set if an atom has left the brick
    GLOBAL float *spline_factors;      // for x, then y, then z: what undoes the splines' damping of each frequency
    GLOBAL float *lj_weights;          // by kind: what an atom spreads on a dispersion grid
    Atoms atoms;
    int size[3];
    Region brick, columns;                // this rank's parts of the grid and of its spectrum
    float strength, pi_over_beta_squared; // see `influence`
    float background;                     // the energy of a net charge in its neutralising background, times the volume
} MeshArgs;

typedef struct {
    int order;
    int energies;   // and the virial
    int dispersion; // the grid is one of LJ-PME's, and its "charges" are lj_weights
    int by_patches; // see pme/kernels/spread.h
    int shared;     // between several ranks; if not, the brick and the columns are everything
} MeshFlavour;

// For a point that is less than one period past the end of an axis.
DEVICE int wrapped(int point, int size)
{
    return point < size ? point : point - size;
}

// The cardinal B-spline's weights for the `order` points from the one below the atom, which is t of a spacing past it.
// Each order follows from the one before, and the slopes are differences of the last but one.
DEVICE void spline_weights(int order, Real t, Real weight[HIGHEST_ORDER], Real slope[HIGHEST_ORDER])
{
    weight[0] = real_of(1);
    UNROLL
    for (int n = 2; n <= order; n++) {
        weight[n - 1] = real_of(0);
        UNROLL
        for (int k = n - 1; k >= 0; k--) {
            const Real before = k > 0 ? weight[k - 1] : real_of(0);
            slope[k] = before - weight[k];
            weight[k] = ((t + (float)(n - 1 - k)) * before + ((float)(k + 1) - t) * weight[k]) * (1 / (float)(n - 1));
        }
    }
}

DEVICE float frequency(int index, int size)
{
    return (float)(2 * index < size ? index : index - size);
}

typedef struct {
    Real value, slope; // f, and df/d(m^2)
} Influence;

// The charges' spectrum S(m) gives the potential's, G(m) S(m), with
//
//     G = strength/V f(m)     times the splines' factors, where h = pi |m|/beta and
//     f = exp(-h^2)/m^2                                       for Coulomb (Poisson's equation),
//     f = (1 - 2 h^2) exp(-h^2) + 2 sqrt(pi) h^3 erfc(h)      for dispersion.
//
// Each m has the energy G |S|^2 / 2.
DEVICE Influence influence(const MeshArgs *args, MeshFlavour flavour, Real m_squared)
{
    const Real h_squared = args->pi_over_beta_squared * m_squared, gaussian = real_exp(-h_squared);
    Influence f;
    if (flavour.dispersion) {
        const float root_pi = 1.7724539F;
        const Real h = real_sqrt(h_squared), excess = root_pi * h * real_erfc(h) - gaussian;
        f.value = gaussian + 2 * h_squared * excess;
        f.slope = 3 * args->pi_over_beta_squared * excess;
    } else {
        const Real inverse = real_keep(real_less(real_of(0), m_squared), 1 / m_squared);
        f.value = gaussian * inverse;
        f.slope = -f.value * (inverse + args->pi_over_beta_squared);
    }
    return f;
}
