#include "nbnxm/coulomb_fit.h"

#include "core/units.h"

// The Ewald corrections without their powers of beta, as functions of z = beta r. Both are smooth in z^2.
static double ewald_energy(double z)
{
    return -erf(z) / z;
}

static double ewald_force(double z)
{
    return (2 / sqrt(PI) * z * exp(-z * z) - erf(z)) / (z * z * z);
}

// Fits scale * function(beta r) up to the cut-off, and returns the degree. A truncated Chebyshev series is close to the
// best polynomial, and its error is about the first term left out. The limit is a few roundings of single precision;
// at the usual Ewald tolerance of 1e-5 it gives degree 11 for the force.
static int fit(double (*function)(double), double scale, double beta, double cutoff, double limit, float *coefficients)
{
    enum { POINTS = 64 };
    const double half = cutoff * cutoff / 2;
    double sum[HIGHEST_DEGREE + 1] = {0};
    double chebyshev[HIGHEST_DEGREE + 1][HIGHEST_DEGREE + 1] = {{1}, {0, 1}}; // T_k in powers of t/half
    int k = 0;
    for (; k <= HIGHEST_DEGREE; k++) {
        double weight = 0;
        for (int n = 0; n < POINTS; n++) {
            const double angle = PI * (n + 0.5) / POINTS;
            weight += function(beta * sqrt(half * (1 + cos(angle)))) * cos(k * angle) * (k ? 2.0 : 1.0) / POINTS;
        }
        if (k > 1 && fabs(weight) < limit)
            break;
        for (int p = 0; p <= k; p++) {
            if (k > 1)
                chebyshev[k][p] = (p ? 2 * chebyshev[k - 1][p - 1] : 0) - chebyshev[k - 2][p];
            sum[p] += weight * chebyshev[k][p];
        }
    }
    for (int p = 0; p < k; p++)
        coefficients[p] = (float)(scale * sum[p] / pow(half, p));
    return k - 1;
}

double coulomb_fit(const System *system, PairPotential *potential, PairFlavour *flavour)
{
    const CoulombConstants constants = system_coulomb_constants(system);
    const double cutoff = system->settings.cutoff, beta = constants.beta;
    potential->coulomb_factor = (float)constants.factor;
    if (system->settings.coulomb == COULOMB_PME) {
        potential->coulomb_shift = (float)constants.shift;
        flavour->force_degree = fit(ewald_force, pow(beta, 3), beta, cutoff, 3e-7, potential->force);
        flavour->energy_degree = fit(ewald_energy, beta, beta, cutoff, 2e-8, potential->energy);
        return -2 * beta / sqrt(PI);
    }
    potential->force[0] = (float)(-2 * constants.k_rf);
    potential->energy[0] = (float)(constants.k_rf * cutoff * cutoff / 2 - constants.shift);
    potential->energy[1] = (float)constants.k_rf;
    flavour->force_degree = 0;
    flavour->energy_degree = 1;
    return -constants.shift;
}
