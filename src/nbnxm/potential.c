#include "nbnxm/potential.h"

#include "core/units.h"
#include "nbnxm/pair_tables.h"

// ---- The smooth parts without their powers of beta, as functions of z = beta r. All are smooth in z^2. ----

static double ewald_energy(double z)
{
    return -erf(z) / z;
}

static double ewald_force(double z)
{
    return z > 0 ? (2 / sqrt(PI) * z * exp(-z * z) - erf(z)) / (z * z * z) : -4 / (3 * sqrt(PI));
}

// exp(-x) times the series of exp(x) from its term `first` on, over x^first. Summed directly, nothing cancels.
static double exponential_tail(int first, double x)
{
    double sum = 0, term = exp(-x) / tgamma(first + 1);
    for (int n = first + 1; sum + term > sum; n++) {
        sum += term;
        term *= x / n;
    }
    return sum;
}

// (1 - g(z))/(6 z^6)
static double dispersion_energy(double z)
{
    return exponential_tail(3, z * z) / 6;
}

static double dispersion_force(double z)
{
    return exponential_tail(4, z * z);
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

void potential_tabulate(const System *system, Float2 table[EWALD_INTERVALS])
{
    // Straight lines between these points are off by 1e-6 beta^3 at r = 0, and by less further out.
    const double beta = system_coulomb_constants(system).beta, last = beta * system->settings.cutoff;
    for (int n = 0; n < EWALD_INTERVALS; n++) {
        const double start = pow(beta, 3) * ewald_force(last * sqrt((double)n / EWALD_INTERVALS));
        const double end = pow(beta, 3) * ewald_force(last * sqrt((n + 1.0) / EWALD_INTERVALS));
        table[n] = (Float2){(float)start, (float)(end - start)};
    }
}

// ---- The parts of the potential ----

static void set_coulomb(FittedPotential *potential, const System *system, EwaldForm form)
{
    const CoulombConstants constants = system_coulomb_constants(system);
    const double cutoff = system->settings.cutoff, beta = constants.beta;
    PairFlavour *flavour = &potential->flavour;
    SmoothPart *smooth = &potential->constants.coulomb;
    potential->constants.cutoff_squared = (float)(cutoff * cutoff);
    potential->constants.coulomb_factor = (float)constants.factor;
    potential->constants.intervals_per_r_squared = (float)(EWALD_INTERVALS / (cutoff * cutoff));
    smooth->middle = (float)(cutoff * cutoff / 2);
    double at_zero = -constants.shift;
    if (system->settings.coulomb == COULOMB_PME) {
        smooth->shift = (float)constants.shift;
        flavour->tabulated = form == EWALD_TABULATED;
        if (!flavour->tabulated)
            flavour->force_degree = fit(ewald_force, pow(beta, 3), beta, cutoff, 3e-7, smooth->force);
        flavour->energy_degree = fit(ewald_energy, beta, beta, cutoff, 2e-8, smooth->energy);
        at_zero = -2 * beta / sqrt(PI);
    } else {
        smooth->force[0] = (float)(-2 * constants.k_rf);
        smooth->energy[0] = (float)(constants.k_rf * cutoff * cutoff / 2 - constants.shift);
        smooth->energy[1] = (float)constants.k_rf;
        flavour->energy_degree = 1;
    }
    potential->coulomb_self_energy = constants.factor * at_zero * system_totals(system).charge_squared / 2;
}

ForceSwitch potential_force_switch(const Settings *settings, int power)
{
    const double cutoff = settings->lj_cutoff, width = cutoff - settings->lj_switch;
    const double force = pow(cutoff, -power - 1), slope = -(power + 1) * force / cutoff;
    const double a = (slope * width - 3 * force) / pow(width, 2), b = (2 * force - slope * width) / pow(width, 3);
    const double shift = pow(cutoff, -power) / power - pow(width, 3) * (a / 3 + b / 4 * width);
    return (ForceSwitch){(float)a, (float)b, (float)shift};
}

static void set_lj_modifier(FittedPotential *potential, const Settings *settings)
{
    PairPotential *constants = &potential->constants;
    const double cutoff = settings->lj_cutoff, width = cutoff - settings->lj_switch;
    constants->lj_cutoff_squared = (float)(cutoff * cutoff);
    constants->switch_start = (float)settings->lj_switch;
    if (settings->lj_modifier == LJ_SHIFTED) {
        constants->lj_shift = (float)pow(cutoff, -6);
    } else if (settings->lj_modifier == LJ_FORCE_SWITCH) {
        potential->flavour.lj_switch = SWITCH_FORCE;
        constants->dispersion_switch = potential_force_switch(settings, 6);
        constants->repulsion_switch = potential_force_switch(settings, 12);
    } else if (settings->lj_modifier == LJ_POTENTIAL_SWITCH) {
        potential->flavour.lj_switch = SWITCH_POTENTIAL;
        constants->per_switch_width = (float)(1 / width);
    }
}

static void set_lj_mesh(FittedPotential *potential, const System *system)
{
    const double cutoff = system->settings.lj_cutoff, beta = system_lj_beta(system);
    PairFlavour *flavour = &potential->flavour;
    SmoothPart *smooth = &potential->constants.lj_mesh;
    flavour->lj_mesh = true;
    flavour->lj_force_degree = fit(dispersion_force, pow(beta, 8), beta, cutoff, 1e-8, smooth->force);
    flavour->lj_energy_degree = fit(dispersion_energy, pow(beta, 6), beta, cutoff, 5e-10, smooth->energy);
    smooth->middle = (float)(cutoff * cutoff / 2);
    if (system->settings.lj_modifier == LJ_SHIFTED)
        smooth->shift = (float)(pow(beta, 6) * dispersion_energy(beta * cutoff));

    for (const MoleculeBlock *block = system->blocks; block < system->blocks + system->block_count; block++) {
        const MoleculeType *type = &system->molecule_types[block->type];
        const double copies = (double)block->copies * system_tile_count(system);
        for (int i = 0; i < type->atoms; i++) {
            const int lj_type = system->kinds[type->first_kind + i].lj_type;
            potential->lj_self_energy += copies * pow(beta, 6) / 12 * system_lj_mesh_c6(system, lj_type, lj_type);
        }
    }
}

FittedPotential potential_of(const System *system, KernelChoices choices)
{
    const Settings *settings = &system->settings;
    FittedPotential potential = {
        .flavour = {.lj_rule = (int)pair_tables_rule(system),
                    .twin_cutoff = choices.twin_cutoff || settings->lj_cutoff < settings->cutoff}};
    set_coulomb(&potential, system, choices.ewald);
    set_lj_modifier(&potential, settings);
    if (settings->lj_mesh != LJ_MESH_NONE)
        set_lj_mesh(&potential, system);
    return potential;
}
