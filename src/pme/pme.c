#include "pme/pme.h"

#include <complex.h>

#include "core/memory.h"
#include "core/units.h"
#include "pme/kernels/gather.h"
#include "pme/kernels/solve.h"
#include "pme/kernels/spread.h"

struct Pme {
    Stream *stream;
    Kernel *spread, *solve[2], *gather;
    Fft *fft;
    MeshArgs args;
    int lanes_per_atom, spectrum_points;
};

// The squared modulus of the transform of the spline's values at whole numbers.
static double spline_damping(int order, int size, int m)
{
    Spline spline;
    spline_weights(&spline, order, 0);
    double complex sum = 0;
    for (int k = 0; k < order; k++)
        sum += spline.weight[k] * cexp(2 * PI * I * m * k / size);
    return creal(sum * conj(sum));
}

static float *spline_factors(Device *device, int order, const int size[3])
{
    float *factors = NEW(float, size[0] + size[1] + size[2]);
    int count = 0;
    for (int d = 0; d < 3; d++)
        for (int m = 0; m < size[d]; m++) {
            // For an odd order the damping is 0 at the highest frequency; its two neighbours, which are equal, stand
            // in.
            const bool vanishes = order % 2 == 1 && 2 * m == size[d];
            factors[count++] = (float)(1 / spline_damping(order, size[d], m - vanishes));
        }
    float *table = DEVICE_TABLE(device, factors, count);
    free(factors);
    return table;
}

Pme *pme_create(Device *device, Stream *stream, const System *system)
{
    const int order = system->settings.mesh_order, *size = system->settings.mesh;
    const CoulombConstants coulomb = system_coulomb_constants(system);
    const double charge = system_totals(system).charge;
    Pme *pme = NEW(Pme, 1);
    pme->stream = stream;
    pme->lanes_per_atom = LANES_PER_ATOM_OF(device_info(device)->team);
    pme->spread = device_kernel(device, &spread_charges_code, &(MeshFlavour){order, false}, "PME spread");
    pme->fft = device_fft(device, size, "PME FFTs");
    for (int energies = 0; energies < 2; energies++)
        pme->solve[energies] = device_kernel(device, &solve_poisson_code, &(MeshFlavour){0, energies}, "PME solve");
    pme->gather = device_kernel(device, &gather_forces_code, &(MeshFlavour){order, false}, "PME gather");
    pme->spectrum_points = size[0] * size[1] * (size[2] / 2 + 1);
    pme->args = (MeshArgs){
        .spline_factors = spline_factors(device, order, size),
        .size = {size[0], size[1], size[2]},
        .coulomb_factor_over_pi = (float)(coulomb.factor / PI),
        .background = (float)(-coulomb.factor * PI * pow(charge / coulomb.beta, 2) / 2),
        .pi_over_beta_squared = (float)pow(PI / coulomb.beta, 2),
    };
    const int points = size[0] * size[1] * size[2];
    DEVICE_RESERVE(device, pme->args.charges, points);
    DEVICE_RESERVE(device, pme->args.potential, points);
    DEVICE_RESERVE(device, pme->args.spectrum, pme->spectrum_points);
    stream_fill(stream, pme->args.charges, 0, points * sizeof(float));
    return pme;
}

void pme_destroy(Pme *pme)
{
    free(pme);
}

void pme_forces(Pme *pme, const Atoms *atoms, bool energies)
{
    MeshArgs *args = &pme->args;
    args->atoms = *atoms;
    const int64_t lanes = (int64_t)atoms_home_slots(atoms) * pme->lanes_per_atom;
    stream_launch(pme->stream, pme->spread, lanes, args);
    stream_fft_forward(pme->stream, pme->fft, args->charges, args->spectrum);
    stream_launch(pme->stream, pme->solve[energies], pme->spectrum_points, args);
    stream_fft_backward(pme->stream, pme->fft, args->spectrum, args->potential);
    stream_launch(pme->stream, pme->gather, lanes, args);
}
