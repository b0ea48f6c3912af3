// The interaction of two atoms inside the cut-off, or of a vector of such pairs.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/real.h"
#include "nbnxm/kernels/tables.h"

enum { HIGHEST_DEGREE = 18, QUOTIENT_DEGREE = 4, EWALD_INTERVALS = 2048 };

typedef enum { SWITCH_NONE, SWITCH_FORCE, SWITCH_POTENTIAL } LjSwitch;

typedef struct {
    int lj_rule;
    int energies;                          // and the virial
    int force_degree, energy_degree;       // of Coulomb's smooth part; 0 and 1 without Ewald
    int tabulated;                         // its force comes from a table instead
    int twin_cutoff;                       // Lennard-Jones has a cut-off of its own
    int lj_switch;                         // an LjSwitch
    int lj_mesh;                           // LJ-PME
    int lj_force_degree, lj_energy_degree; // of its smooth part
    int rational;                          // Coulomb's smooth force has a Quotient, which saves instructions on a GPU
    int only_virial; // the energies are not wanted after all, as in a step that serves only the barostat
} PairFlavour;

// What a pair gets even if it is excluded, as polynomials in r^2 - middle: the energy, and its -d/dr divided by r.
// They need no 1/r, and lose no digits as r goes to 0.
typedef struct {
    float middle; // half of the cut-off's square
    float shift;  // what a pair that is not excluded has less, to reach 0 at the cut-off
    float force[HIGHEST_DEGREE + 1], energy[HIGHEST_DEGREE + 1];
} SmoothPart;

// offset + above/below, in powers of r^2. The highest power of `below` has the coefficient 1.
typedef struct {
    float offset, above[QUOTIENT_DEGREE], below[QUOTIENT_DEGREE];
} Quotient;

// A force switch adds d^2 (a + b d) to the force of r^-p/p, at a depth d into the switch.
typedef struct {
    float a, b;
    float shift; // brings the energy to 0 at the cut-off
} ForceSwitch;

typedef struct {
    float lj_shift; // cutoff^-6, or 0
    float coulomb_factor, cutoff_squared;
    SmoothPart coulomb; // added to 1/r: -erf(beta r)/r with PME, or else k r^2 - c
    Quotient coulomb_force;
    float intervals_per_r_squared;
    float lj_cutoff_squared, switch_start, per_switch_width;
    ForceSwitch dispersion_switch, repulsion_switch;
    SmoothPart lj_mesh; // takes back what the mesh gives, per unit of 6 c6: (1 - g(b r))/(6 r^6)
} PairPotential;

// Parameter tables. Those that the flavour does not read are NULL.
typedef struct {
    GLOBAL Float2 *lj;      // by pair of types: 6 c6 and 12 c12
    GLOBAL float *lj_mesh;  // by pair of types: the mesh's 6 c6
    GLOBAL Float2 *coulomb; // by interval of r^2: the smooth part's force at its start, and the rise to its end
} PotentialTables;

typedef struct {
    Real r_squared, inverse, inverse_squared; // the inverses are 0 if the pair is excluded
    Flag excluded;
} Pair;

typedef struct {
    Real force_over_r, energy;
} PairTerm;

DEVICE Pair pair_at(Real r_squared, Flag excluded)
{
    const Real inverse = real_drop(excluded, real_rsqrt(r_squared));
    const Pair pair = {r_squared, inverse, inverse * inverse, excluded};
    return pair;
}

DEVICE Real polynomial(const float *coefficient, int degree, Real t)
{
    Real sum = real_of(coefficient[degree]);
#ifdef SIMD_WIDTH
    // A CPU has no other warp to turn to while it waits for a result, so odd and even powers form a chain each.
    if (degree > 2) {
        Real lower = real_of(coefficient[degree - 1]);
        for (degree -= 2; degree > 0; degree -= 2) {
            sum = sum * (t * t) + coefficient[degree];
            lower = lower * (t * t) + coefficient[degree - 1];
        }
        sum = sum * t + lower;
        degree++;
    }
#endif
    UNROLL
    for (int n = degree - 1; n >= 0; n--)
        sum = sum * t + coefficient[n];
    return sum;
}

DEVICE Real interpolate(const GLOBAL Float2 *table, Real place)
{
    const Index interval = real_index_within(place, EWALD_INTERVALS);
    const Real2 entry = real_look_up2(table, interval);
    return entry.x + (place - real_from_index(interval)) * entry.y;
}

// The -d/dr of Coulomb's smooth part, divided by r. A vector's division would cost more than a quotient saves.
DEVICE Real smooth_coulomb_force(const PairPotential *potential, const PotentialTables *tables, PairFlavour flavour,
                                 Real r_squared)
{
    if (flavour.tabulated)
        return interpolate(tables->coulomb, r_squared * potential->intervals_per_r_squared);
#ifndef SIMD_WIDTH
    if (flavour.rational) {
        const Quotient *force = &potential->coulomb_force;
        float below = 1;
        UNROLL
        for (int n = QUOTIENT_DEGREE - 1; n >= 0; n--)
            below = below * r_squared + force->below[n];
        return force->offset + polynomial(force->above, QUOTIENT_DEGREE - 1, r_squared) * fast_reciprocal(below);
    }
#endif
    return polynomial(potential->coulomb.force, flavour.force_degree, r_squared - potential->coulomb.middle);
}

// `charges` includes the Coulomb factor, here and below.
DEVICE Real coulomb_force_over_r(Pair pair, Real charges, Real smooth_force)
{
    return charges * (pair.inverse_squared * pair.inverse + smooth_force);
}

DEVICE PairTerm coulomb_term(const PairPotential *potential, const PotentialTables *tables, PairFlavour flavour,
                             Pair pair, Real charges)
{
    const SmoothPart *smooth = &potential->coulomb;
    const Real t = pair.r_squared - smooth->middle;
    const Real force = smooth_coulomb_force(potential, tables, flavour, pair.r_squared);
    PairTerm term = {coulomb_force_over_r(pair, charges, force), real_of(0)};
    if (flavour.energies)
        term.energy = charges * (real_drop(pair.excluded, pair.inverse - smooth->shift) +
                                 polynomial(smooth->energy, flavour.energy_degree, t));
    return term;
}

// The pair's 6 c6 and 12 c12, from the two atoms' parameters.
DEVICE Real2 lj_coefficients(int rule, const PotentialTables *tables, Real2 i, Real2 j)
{
    if (rule == LJ_TABLE)
        return real_look_up2(tables->lj, real_to_index(i.y + j.x));
    Real2 lj = {i.x * j.x, i.y * j.y};
    if (rule == LJ_LORENTZ_BERTHELOT) {
        const Real sigma_2 = (i.x + j.x) * (i.x + j.x), sigma_6 = sigma_2 * sigma_2 * sigma_2;
        lj.x = lj.y * sigma_6;
        lj.y = 2 * lj.x * sigma_6;
    }
    return lj;
}

DEVICE PairTerm lj_plain(Pair pair, Real2 lj, float shift)
{
    const Real x = pair.inverse_squared * pair.inverse_squared * pair.inverse_squared;
    const PairTerm term = {
        (lj.y * x - lj.x) * x * pair.inverse_squared,
        real_drop(pair.excluded, (lj.y * (1.0F / 12) * (x + shift) - lj.x * (1.0F / 6)) * (x - shift))};
    return term;
}

// The same in powers of sigma/r, which spares the Lorentz-Berthelot rule its coefficients.
DEVICE PairTerm lj_plain_by_sigma(Pair pair, Real sigma, Real epsilon_24, float shift)
{
    const Real ratio = sigma * sigma * pair.inverse_squared, x = ratio * ratio * ratio;
    const Real cut = sigma * sigma * sigma * sigma * sigma * sigma * shift;
    const PairTerm term = {epsilon_24 * (2 * x - 1) * x * pair.inverse_squared,
                           real_drop(pair.excluded, epsilon_24 * (1.0F / 6) * (x + cut - 1) * (x - cut))};
    return term;
}

DEVICE PairTerm switch_force(const PairPotential *potential, Pair pair, Real2 lj, Real depth, PairTerm term)
{
    const ForceSwitch six = potential->dispersion_switch, twelve = potential->repulsion_switch;
    const Real a = lj.y * twelve.a - lj.x * six.a, b = lj.y * twelve.b - lj.x * six.b;
    term.force_over_r += depth * depth * (a + b * depth) * pair.inverse;
    term.energy -= real_drop(pair.excluded, depth * depth * depth * (a * (1.0F / 3) + b * 0.25F * depth) +
                                                lj.y * twelve.shift - lj.x * six.shift);
    return term;
}

// Multiplies the energy by the quintic that falls from 1 to 0 with no slope or curvature at either end.
DEVICE PairTerm switch_potential(const PairPotential *potential, Pair pair, Real depth, PairTerm term)
{
    const Real u = depth * potential->per_switch_width, both = u * (1 - u);
    const Real scale = 1 - u * u * u * (10 + u * (6 * u - 15)), fall = 30 * potential->per_switch_width * both * both;
    const PairTerm switched = {term.force_over_r * scale + term.energy * fall * pair.inverse, term.energy * scale};
    return switched;
}

// `i` and `j` are the atoms' parameters under the flavour's LjRule.
DEVICE PairTerm lj_term(const PairPotential *potential, const PotentialTables *tables, PairFlavour flavour, Pair pair,
                        Real2 i, Real2 j)
{
    const Real2 lj = lj_coefficients(flavour.lj_rule, tables, i, j);
    PairTerm term = flavour.lj_rule == LJ_LORENTZ_BERTHELOT && flavour.lj_switch != SWITCH_FORCE && !flavour.lj_mesh
                        ? lj_plain_by_sigma(pair, i.x + j.x, i.y * j.y, potential->lj_shift)
                        : lj_plain(pair, lj, potential->lj_shift);
    if (flavour.lj_switch != SWITCH_NONE) {
        const Real depth = real_max(pair.r_squared * pair.inverse - potential->switch_start, real_of(0));
        term = flavour.lj_switch == SWITCH_FORCE ? switch_force(potential, pair, lj, depth, term)
                                                 : switch_potential(potential, pair, depth, term);
    }
    if (flavour.lj_mesh) {
        // A combination rule is used only if the mesh has the same.
        const Real c6 = flavour.lj_rule == LJ_TABLE ? real_look_up(tables->lj_mesh, real_to_index(i.y + j.x)) : lj.x;
        const SmoothPart *smooth = &potential->lj_mesh;
        const Real t = pair.r_squared - smooth->middle;
        term.force_over_r += c6 * polynomial(smooth->force, flavour.lj_force_degree, t);
        if (flavour.energies)
            term.energy += c6 * (polynomial(smooth->energy, flavour.lj_energy_degree, t) -
                                 real_drop(pair.excluded, real_of(smooth->shift)));
    }
    if (flavour.twin_cutoff) {
        const Flag within = real_less(pair.r_squared, real_of(potential->lj_cutoff_squared));
        term.force_over_r = real_keep(within, term.force_over_r);
        term.energy = real_keep(within, term.energy);
    }
    return term;
}
