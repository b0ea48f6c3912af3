// The interaction of two atoms inside the cut-off.
#pragma once

#include "backends/kernel.h"
#include "nbnxm/kernels/tables.h"

enum { HIGHEST_DEGREE = 18 };

typedef struct {
    int lj_rule;
    int energies; // and the virial
    // Of the polynomials of PairPotential. A reaction field's are of degrees 0 and 1.
    int force_degree, energy_degree;
} PairFlavour;

// A pair of unit charges has the energy 1/r - coulomb_shift + energy(t), or energy(t) alone if it is excluded, where
// t = r^2 - cutoff^2/2. The polynomial is -erf(beta r)/r with PME, and k r^2 - c with a reaction field. force(t) is its
// -d/dr divided by r.
typedef struct {
    float cutoff_squared, half_cutoff_squared;
    float coulomb_factor, coulomb_shift;
    float lj_shift; // cutoff^-6, or 0
    float force[HIGHEST_DEGREE + 1], energy[HIGHEST_DEGREE + 1];
} PairPotential;

typedef struct {
    float force_over_r, coulomb, lj;
} PairResult;

DEVICE float polynomial(const float *coefficient, int degree, float t)
{
    float sum = coefficient[degree];
    UNROLL
    for (int n = degree - 1; n >= 0; n--)
        sum = sum * t + coefficient[n];
    return sum;
}

// `charges` includes the Coulomb factor. `lj` is the pair's, as lj_combine gives it.
DEVICE PairResult pair_interact(const PairPotential *potential, PairFlavour flavour, float r_squared, float charges,
                                bool with_lj, Float2 lj, bool excluded)
{
    const float inverse = excluded ? 0 : fast_rsqrt(r_squared), inverse_2 = inverse * inverse;
    const float t = r_squared - potential->half_cutoff_squared;
    PairResult result = {charges * (inverse_2 * inverse + polynomial(potential->force, flavour.force_degree, t)), 0, 0};
    if (flavour.energies)
        result.coulomb = charges * ((excluded ? 0 : inverse - potential->coulomb_shift) +
                                    polynomial(potential->energy, flavour.energy_degree, t));
    if (!with_lj)
        return result;

    // 6 c6/r^6 and 12 c12/r^12 are `attraction` and `repulsion` times x^3 and x^6.
    const bool by_sigma = flavour.lj_rule == LJ_LORENTZ_BERTHELOT;
    const float x = by_sigma ? lj.x * lj.x * inverse_2 : inverse_2, x3 = x * x * x;
    const float attraction = by_sigma ? lj.y : lj.x, repulsion = by_sigma ? 2 * lj.y : lj.y;
    result.force_over_r += (by_sigma ? lj.y * (2 * x3 - 1) : repulsion * x3 - attraction) * x3 * inverse_2;
    if (flavour.energies && !excluded) {
        const float cut =
            by_sigma ? lj.x * lj.x * lj.x * lj.x * lj.x * lj.x * potential->lj_shift : potential->lj_shift;
        result.lj = (repulsion * (1.0F / 12) * (x3 + cut) - attraction * (1.0F / 6)) * (x3 - cut);
    }
    return result;
}

DEVICE Float2 lj_combine(int rule, const GLOBAL Float2 *table, Float2 i, Float2 j)
{
    if (rule == LJ_TABLE)
        return table[(int)(i.y + j.x)];
    const Float2 pair = {rule == LJ_GEOMETRIC ? i.x * j.x : i.x + j.x, i.y * j.y};
    return pair;
}
