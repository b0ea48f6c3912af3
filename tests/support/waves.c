// Ewald's sums over the reciprocal lattice. With h = pi |m|/beta and S(m) a sum over atoms of exp(2 pi i m.x),
//     Coulomb:     factor/(2 pi V) times the sum over m != 0 of |S|^2 exp(-h^2)/m^2, with S weighted by charge;
//     dispersion:  -pi^(3/2) beta^3/(6 V) times the sum over all m, and over pairs of types with an S each, of
//                  c6 S S'* ((1 - 2 h^2) exp(-h^2) + 2 sqrt(pi) h^3 erfc(h)).
#include "support/waves.h"

#include <complex.h>
#include <math.h>

#include "core/memory.h"
#include "core/units.h"

// Waves end where the Gaussian has fallen to exp(-28), or 7e-13.
static const double last_exponent = 28;

// `wave` holds exp(2 pi i m.x) of each atom. Adds m and -m, which contribute alike.
static void add_coulomb_wave(WholeEvaluation *evaluation, const double m[3], const double complex *wave)
{
    const double m2 = m[0] * m[0] + m[1] * m[1] + m[2] * m[2], damping = pow(PI / evaluation->model.beta, 2);
    const double weight =
        evaluation->model.coulomb_factor / (PI * box_volume(&evaluation->model.system->box)) * exp(-damping * m2) / m2;
    double complex sum = 0;
    for (int i = 0; i < evaluation->atoms; i++)
        sum += evaluation->model.topology[i]->charge * wave[i];
    const double energy = weight * creal(sum * conj(sum));
    evaluation->energies.term[TERM_COULOMB_MESH] += energy;
    for (int d = 0; d < 3; d++)
        for (int e = 0; e < 3; e++)
            evaluation->energies.virial[d][e] -= energy / 2 * ((d == e) - 2 * (1 / m2 + damping) * m[d] * m[e]);
    for (int i = 0; i < evaluation->atoms; i++) {
        const double push = 4 * PI * weight * evaluation->model.topology[i]->charge * cimag(wave[i] * conj(sum));
        for (int d = 0; d < 3; d++)
            evaluation->forces[i][d] += push * m[d];
    }
}

// The same for dispersion. `c6` is by pair of types.
static void add_dispersion_wave(WholeEvaluation *evaluation, const double *c6, const double m[3],
                                const double complex *wave)
{
    const int types = evaluation->model.system->lj_types;
    double complex *sum = NEW(double complex, types), *field = NEW(double complex, types);
    for (int i = 0; i < evaluation->atoms; i++)
        sum[evaluation->model.topology[i]->lj_type] += wave[i];
    double power = 0;
    for (int s = 0; s < types; s++) {
        for (int t = 0; t < types; t++)
            field[s] += c6[s * types + t] * sum[t];
        power += creal(sum[s] * conj(field[s]));
    }
    const double beta = evaluation->model.lj_beta, h = PI * hypot(m[0], hypot(m[1], m[2])) / beta;
    const double scale =
        (h > 0 ? 2 : 1) * -pow(PI, 1.5) * pow(beta, 3) / (6 * box_volume(&evaluation->model.system->box));
    const double weight = scale * ((1 - 2 * h * h) * exp(-h * h) + 2 * sqrt(PI) * pow(h, 3) * erfc(h));
    const double slope_over_h = scale * 6 * (sqrt(PI) * h * erfc(h) - exp(-h * h));
    evaluation->energies.term[TERM_LJ_MESH] += weight * power;
    for (int d = 0; d < 3; d++)
        for (int e = 0; e < 3; e++)
            evaluation->energies.virial[d][e] -=
                power / 2 * ((d == e) * weight + slope_over_h * pow(PI / beta, 2) * m[d] * m[e]);
    for (int i = 0; i < evaluation->atoms; i++) {
        const double push = 4 * PI * weight * cimag(wave[i] * conj(field[evaluation->model.topology[i]->lj_type]));
        for (int d = 0; d < 3; d++)
            evaluation->forces[i][d] += push * m[d];
    }
    free(sum);
    free(field);
}

// The uniform background that cancels a net charge. Its energy goes as 1/V.
static void add_background(WholeEvaluation *evaluation)
{
    double charge = 0;
    for (int i = 0; i < evaluation->atoms; i++)
        charge += evaluation->model.topology[i]->charge;
    const double energy = -evaluation->model.coulomb_factor * PI * pow(charge / evaluation->model.beta, 2) /
                          (2 * box_volume(&evaluation->model.system->box));
    evaluation->energies.term[TERM_COULOMB_MESH] += energy;
    for (int d = 0; d < 3; d++)
        evaluation->energies.virial[d][d] -= energy / 2;
}

// Adds the waves m = (mx, my, (l - offset)/cz) for every whole l from `first` on, while they are within `reach`.
static void add_row(WholeEvaluation *evaluation, const double *c6, double mx, double my, double offset, int first,
                    double reach)
{
    const double height = evaluation->model.system->box.vector[2][2];
    double complex *wave = NEW(double complex, evaluation->atoms), *step = NEW(double complex, evaluation->atoms);
    for (int i = 0; i < evaluation->atoms; i++) {
        const double *x = evaluation->model.x[i], mz = (first - offset) / height;
        wave[i] = cexp(2 * PI * I * (mx * x[0] + my * x[1] + mz * x[2]));
        step[i] = cexp(2 * PI * I * x[2] / height);
    }
    for (int l = first; (l - offset) / height <= reach; l++) {
        const double m[3] = {mx, my, (l - offset) / height};
        if (evaluation->model.beta > 0 && (mx != 0 || my != 0 || l != 0))
            add_coulomb_wave(evaluation, m, wave);
        if (evaluation->model.lj_beta > 0)
            add_dispersion_wave(evaluation, c6, m, wave);
        for (int i = 0; i < evaluation->atoms; i++)
            wave[i] *= step[i];
    }
    free(wave);
    free(step);
}

void reference_add_waves(WholeEvaluation *evaluation)
{
    const double(*cell)[3] = evaluation->model.system->box.vector;
    const double *a = cell[0], *b = cell[1], *c = cell[2];
    const double reach = sqrt(last_exponent) * fmax(evaluation->model.beta, evaluation->model.lj_beta) / PI;
    const int types = evaluation->model.system->lj_types;
    double *c6 = NEW(double, types *types);
    for (int n = 0; n < types * types; n++)
        c6[n] = reference_wave_c6(evaluation->model.system, n / types, n % types);
    // The lattice is m.a = h, m.b = k, m.c = l. Of m and -m, take the one whose first index that is not 0 is positive.
    const int last_k = (int)(reach * hypot(b[0], b[1]));
    for (int h = 0; h <= reach * a[0]; h++)
        for (int k = h == 0 ? 0 : -last_k; k <= last_k; k++) {
            const double mx = h / a[0], my = (k - mx * b[0]) / b[1], offset = mx * c[0] + my * c[1];
            if (hypot(mx, my) >= reach)
                continue;
            const double reach_z = sqrt(reach * reach - mx * mx - my * my);
            add_row(evaluation, c6, mx, my, offset, h == 0 && k == 0 ? 0 : (int)ceil(offset - reach_z * c[2]), reach_z);
        }
    free(c6);
    if (evaluation->model.beta > 0)
        add_background(evaluation);
}
