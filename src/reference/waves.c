// Ewald's sum over the reciprocal lattice:
//     E = factor/(2 pi V) times the sum over m != 0 of |S(m)|^2 exp(-pi^2 m^2/beta^2)/m^2,
//     S(m) = the sum over atoms of q exp(2 pi i m.x).
#include <complex.h>
#include <math.h>

#include "core/memory.h"
#include "core/units.h"
#include "reference/internal.h"

// Waves end where the Gaussian has fallen to exp(-28), or 7e-13.
static const double last_exponent = 28;

// `wave` holds q exp(2 pi i m.x) of each atom. Adds m and -m, which contribute alike.
static void add_wave(Evaluation *evaluation, const double m[3], const double complex *wave)
{
    const double m2 = m[0] * m[0] + m[1] * m[1] + m[2] * m[2], damping = pow(PI / evaluation->beta, 2);
    const double weight =
        evaluation->coulomb_factor / (PI * box_volume(&evaluation->system->box)) * exp(-damping * m2) / m2;
    double complex sum = 0;
    for (int i = 0; i < evaluation->atoms; i++)
        sum += wave[i];
    const double energy = weight * creal(sum * conj(sum));
    evaluation->energies.term[TERM_COULOMB_MESH] += energy;
    for (int d = 0; d < 3; d++)
        for (int e = 0; e < 3; e++)
            evaluation->energies.virial[d][e] -= energy / 2 * ((d == e) - 2 * (1 / m2 + damping) * m[d] * m[e]);
    for (int i = 0; i < evaluation->atoms; i++) {
        const double push = 4 * PI * weight * cimag(wave[i] * conj(sum));
        for (int d = 0; d < 3; d++)
            evaluation->forces[i][d] += push * m[d];
    }
}

// The uniform background that cancels a net charge. Its energy goes as 1/V.
static void add_background(Evaluation *evaluation)
{
    double charge = 0;
    for (int i = 0; i < evaluation->atoms; i++)
        charge += evaluation->kind[i]->charge;
    const double energy = -evaluation->coulomb_factor * PI * pow(charge / evaluation->beta, 2) /
                          (2 * box_volume(&evaluation->system->box));
    evaluation->energies.term[TERM_COULOMB_MESH] += energy;
    for (int d = 0; d < 3; d++)
        evaluation->energies.virial[d][d] -= energy / 2;
}

// Adds the waves m = (mx, my, (l - offset)/cz) for every whole l from `first` on, while they are within `reach`.
static void add_row(Evaluation *evaluation, double mx, double my, double offset, int first, double reach)
{
    const double height = evaluation->system->box.vector[2][2];
    double complex *wave = NEW(double complex, evaluation->atoms), *step = NEW(double complex, evaluation->atoms);
    for (int i = 0; i < evaluation->atoms; i++) {
        const double *x = evaluation->x[i], mz = (first - offset) / height;
        wave[i] = evaluation->kind[i]->charge * cexp(2 * PI * I * (mx * x[0] + my * x[1] + mz * x[2]));
        step[i] = cexp(2 * PI * I * x[2] / height);
    }
    for (int l = first; (l - offset) / height <= reach; l++) {
        add_wave(evaluation, (double[]){mx, my, (l - offset) / height}, wave);
        for (int i = 0; i < evaluation->atoms; i++)
            wave[i] *= step[i];
    }
    free(wave);
    free(step);
}

void reference_add_waves(Evaluation *evaluation)
{
    const double(*cell)[3] = evaluation->system->box.vector;
    const double *a = cell[0], *b = cell[1], *c = cell[2], reach = sqrt(last_exponent) * evaluation->beta / PI;
    // The lattice is m.a = h, m.b = k, m.c = l. Of m and -m, take the one whose first index that is not 0 is positive.
    const int last_k = (int)(reach * hypot(b[0], b[1]));
    for (int h = 0; h <= reach * a[0]; h++)
        for (int k = h == 0 ? 0 : -last_k; k <= last_k; k++) {
            const double mx = h / a[0], my = (k - mx * b[0]) / b[1], offset = mx * c[0] + my * c[1];
            if (hypot(mx, my) >= reach)
                continue;
            const double reach_z = sqrt(reach * reach - mx * mx - my * my);
            add_row(evaluation, mx, my, offset, h == 0 && k == 0 ? 1 : (int)ceil(offset - reach_z * c[2]), reach_z);
        }
    add_background(evaluation);
}
