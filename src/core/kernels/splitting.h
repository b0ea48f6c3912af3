// The influence function of each splitting of core/splitting.h: what a mesh multiplies the charges' spectrum by.
#pragma once

#include "core/kernels/real.h"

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
DEVICE Influence influence(bool dispersion, float pi_over_beta_squared, Real m_squared)
{
    const Real h_squared = pi_over_beta_squared * m_squared, gaussian = real_exp(-h_squared);
    Influence f;
    if (dispersion) {
        const float root_pi = 1.7724539F;
        const Real h = real_sqrt(h_squared), excess = root_pi * h * real_erfc(h) - gaussian;
        f.value = gaussian + 2 * h_squared * excess;
        f.slope = 3 * pi_over_beta_squared * excess;
    } else {
        const Real inverse = real_keep(real_less(real_of(0), m_squared), 1 / m_squared);
        f.value = gaussian * inverse;
        f.slope = -f.value * (inverse + pi_over_beta_squared);
    }
    return f;
}
