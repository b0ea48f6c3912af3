#include "pme/pme.h"

#include <complex.h>
#include <string.h>

#include "backends/cpu/simd_sets.h"
#include "core/memory.h"
#include "core/units.h"
#include "pme/kernels/gather.h"
#include "pme/kernels/solve.h"
#include "pme/kernels/spread.h"
#include "pme/simd/sorting.h"
#include "pme/slabs.h"

enum { MOST_PASSES = 8 }; // Coulomb, and seven for Lorentz-Berthelot dispersion

typedef struct {
    Kernel *spread, *solve[2], *gather;
} MeshKernels;

// One trip through the grids, for an interaction whose pair coefficient is the product of two atoms' charges.
typedef struct {
    const MeshKernels *kernels;
    float *lj_weights;
    double strength, beta, background; // see MeshArgs
} Pass;

struct Pme {
    Device *device;
    Stream *stream;
    MeshKernels coulomb, dispersion;
    Fft *fft;         // on a single rank
    float *potential; // likewise, unless it takes the place of the charges
    Slabs *slabs;     // on several
    MeshArgs args;    // the passes use the grids in turn
    bool simd;        // the kernels are those of pme/simd
    Sorting sorting;  // for them
    int order, pass_count;
    Pass passes[MOST_PASSES];

    // The step under way.
    int pass;
    bool energies;
};

// The squared modulus of the transform of the spline's values at whole numbers.
static double spline_damping(int order, int size, int m)
{
    float weight[HIGHEST_ORDER], slope[HIGHEST_ORDER];
    spline_weights(order, 0, weight, slope);
    double complex sum = 0;
    for (int k = 0; k < order; k++)
        sum += weight[k] * cexp(2 * PI * I * m * k / size);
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

// Without vector atomics a patch would cost more additions than it saves. Its fixed point is made for charges.
static bool spreads_by_patches(const Device *device, const int size[3], bool dispersion)
{
    const DeviceInfo *info = device_info(device);
    return info->vector_atomics && info->team == CLUSTER * LANES_PER_ATOM_OF(info->team) && !dispersion &&
           size[0] >= PATCH_X && size[1] >= PATCH_Y && size[2] >= 4 * PATCH_QUADS && size[2] % 4 == 0;
}

#define MESH_CODE(pme, name) ((pme)->simd ? SIMD_CODE(name) : &name##_code)

static MeshKernels make_kernels(const Pme *pme, bool dispersion)
{
    Device *device = pme->device;
    const MeshFlavour splines = {.order = pme->order,
                                 .dispersion = dispersion,
                                 .by_patches = spreads_by_patches(device, pme->args.size, dispersion),
                                 .shared = pme->slabs != NULL};
    MeshKernels kernels = {0};
    kernels.spread =
        device_kernel(device, MESH_CODE(pme, spread_charges), &splines, dispersion ? "LJ-PME spread" : "PME spread");
    for (MeshFlavour solver = {.dispersion = dispersion, .shared = splines.shared}; solver.energies < 2;
         solver.energies++)
        kernels.solve[solver.energies] =
            device_kernel(device, MESH_CODE(pme, solve_poisson), &solver, dispersion ? "LJ-PME solve" : "PME solve");
    kernels.gather =
        device_kernel(device, MESH_CODE(pme, gather_forces), &splines, dispersion ? "LJ-PME gather" : "PME gather");
    return kernels;
}

static void release_kernels(Device *device, MeshKernels *kernels)
{
    device_release(device, kernels->spread);
    device_release(device, kernels->solve[0]);
    device_release(device, kernels->solve[1]);
    device_release(device, kernels->gather);
    *kernels = (MeshKernels){0};
}

static void add_coulomb(Pme *pme, const System *system)
{
    const CoulombConstants coulomb = system_coulomb_constants(system);
    const double background = -coulomb.factor * PI * pow(system_totals(system).charge / coulomb.beta, 2) / 2;
    pme->coulomb = make_kernels(pme, false);
    pme->passes[pme->pass_count++] = (Pass){&pme->coulomb, NULL, coulomb.factor / PI, coulomb.beta, background};
}

// The geometric rule's c6 is the product of two atoms' sqrt(c6). The Lorentz-Berthelot rule multiplies that by
// the sum over n of C(6, n)/64 (s_i/s_j)^(n - 3), where s is sigma in any unit. Terms n and 6 - n together are
//
//     p_i/p_j + p_j/p_i = 2 (cosh u_i cosh u_j - sinh u_i sinh u_j),     with p = exp(u) = s^(n - 3),
//
// so seven independent products, three of them negative, make it up. A typical sigma as the unit keeps those small.
static double lj_weight(const System *system, int type, int n)
{
    const double typical_sigma = 0.3, c6 = system_lj_mesh_c6(system, type, type);
    if (c6 == 0 || n == 3)
        return sqrt(c6);
    const double u = (n - 3) * log(pow(system->lj[type * system->lj_types + type].c12 / c6, 1.0 / 6) / typical_sigma);
    return sqrt(c6) * (n < 3 ? cosh(u) : sinh(u));
}

static void add_dispersion(Pme *pme, const System *system)
{
    static const double shares[7] = {2, 12, 30, 20, -30, -12, -2}; // of 64
    const bool geometric = system->settings.lj_mesh == LJ_MESH_GEOMETRIC;
    const double beta = system_lj_beta(system), strength = -pow(sqrt(PI) * beta, 3) / 3;
    pme->dispersion = make_kernels(pme, true);
    float *weights = NEW(float, system->kind_count);
    for (int n = geometric ? 3 : 0; n <= (geometric ? 3 : 6); n++) {
        for (int kind = 0; kind < system->kind_count; kind++)
            weights[kind] = (float)lj_weight(system, system->kinds[kind].lj_type, n);
        pme->passes[pme->pass_count++] =
            (Pass){&pme->dispersion, DEVICE_TABLE(pme->device, weights, system->kind_count),
                   geometric ? strength : strength * shares[n] / 64, beta, 0};
    }
    free(weights);
}

static void replace_whole_grids(Pme *pme)
{
    Device *device = pme->device;
    MeshArgs *args = &pme->args;
    const int *size = args->size;
    args->brick = (Region){.extent = {size[0], size[1], size[2]}};
    args->columns = (Region){.extent = {size[0], size[1], size[2] / 2 + 1}};
    device_release(device, pme->fft);
    pme->fft = device_fft(device, FFT_VOLUME, size, "PME FFTs");
    DEVICE_RESERVE(device, args->charges, region_points(args->brick));
    if (pme->simd) // whose spread clears the grid itself
        args->potential = args->charges;
    else
        args->potential = DEVICE_RESERVE(device, pme->potential, region_points(args->brick));
    DEVICE_RESERVE(device, args->spectrum, region_points(args->columns));
    stream_fill(pme->stream, args->charges, 0, region_points(args->brick) * sizeof(float));
}

void pme_configure(Pme *pme, const System *system)
{
    const Settings *settings = &system->settings;
    release_kernels(pme->device, &pme->coulomb);
    release_kernels(pme->device, &pme->dispersion);
    while (pme->pass_count > 0)
        device_release(pme->device, pme->passes[--pme->pass_count].lj_weights);
    device_release(pme->device, pme->args.spline_factors);

    pme->order = settings->mesh_order;
    pme->simd = simd_suits(pme->device) && settings->mesh[2] >= WIDEST_WINDOW;
    memcpy(pme->args.size, settings->mesh, sizeof pme->args.size);
    pme->args.spline_factors = spline_factors(pme->device, pme->order, settings->mesh);
    if (pme->slabs)
        slabs_configure(pme->slabs, settings, &pme->args);
    else
        replace_whole_grids(pme);
    if (settings->coulomb == COULOMB_PME)
        add_coulomb(pme, system);
    if (settings->lj_mesh != LJ_MESH_NONE)
        add_dispersion(pme, system);
}

Pme *pme_create_shared(Device *device, Stream *stream, const Comm *comm, const Transport *routes, const System *system)
{
    Pme *pme = NEW(Pme, 1);
    *pme = (Pme){.device = device, .stream = stream};
    if (comm_size(comm) > 1)
        pme->slabs = slabs_create(device, stream, comm, routes);
    pme->args.strays = DEVICE_TABLE(device, &(int){0}, 1);
    pme_configure(pme, system);
    return pme;
}

void pme_destroy(Pme *pme)
{
    if (pme)
        slabs_destroy(pme->slabs);
    free(pme);
}

void pme_assign(Pme *pme, const Atoms *atoms, double travel)
{
    if (pme->slabs)
        slabs_assign(pme->slabs, atoms, travel, &pme->args);
}

bool pme_has_strays(Pme *pme)
{
    int strays = 0;
    if (pme->slabs)
        stream_read(pme->stream, &strays, pme->args.strays, 0, sizeof strays);
    return strays;
}

// ---- The step ----

static int64_t lanes_for_atoms(const Pme *pme)
{
    const int64_t slots = region_points(pme->args.brick) > 0 ? atoms_home_slots(&pme->args.atoms) : 0;
    return slots * LANES_PER_ATOM_OF(device_info(pme->device)->team);
}

static void spread_sorted(Pme *pme, Kernel *kernel)
{
    Device *device = pme->device;
    Sorting *sorting = &pme->sorting;
    const int slots = atoms_home_slots(&pme->args.atoms), *extent = pme->args.brick.extent;
    sorting->threads = device_info(device)->processors;
    DEVICE_RESERVE(device, sorting->places, slots);
    DEVICE_RESERVE(device, sorting->bins, slots);
    DEVICE_RESERVE(device, sorting->slots, slots);
    DEVICE_RESERVE(device, sorting->starts, bin_count(extent[0]));
    DEVICE_RESERVE(device, sorting->counts, 2 * bin_count(extent[0]) * sorting->threads);
    DEVICE_RESERVE(device, sorting->spill, (size_t)sorting->threads * (pme->order - 1) * extent[1] * extent[2]);
    stream_launch_teams(pme->stream, kernel, extent[0] > 0 ? sorting->threads : 0, &(SortedArgs){pme->args, *sorting});
}

static void spread(Pme *pme)
{
    Kernel *kernel = pme->passes[pme->pass].kernels->spread;
    if (pme->simd) {
        spread_sorted(pme, kernel);
        return;
    }
    if (pme->slabs)
        stream_fill(pme->stream, pme->args.charges, 0, region_points(pme->args.brick) * sizeof(float));
    stream_launch(pme->stream, kernel, lanes_for_atoms(pme), &pme->args);
}

static void solve(Pme *pme)
{
    const int lanes = pme->simd ? device_info(pme->device)->processors : region_points(pme->args.columns);
    stream_launch(pme->stream, pme->passes[pme->pass].kernels->solve[pme->energies], lanes, &pme->args);
}

static void gather(Pme *pme)
{
    Kernel *kernel = pme->passes[pme->pass++].kernels->gather;
    if (pme->simd)
        stream_launch_teams(pme->stream, kernel, pme->args.brick.extent[0], &(SortedArgs){pme->args, pme->sorting});
    else
        stream_launch(pme->stream, kernel, lanes_for_atoms(pme), &pme->args);
}

// A single rank goes through all the passes at once, and several stop at each message.
static Exchange *begin_passes(Pme *pme)
{
    MeshArgs *args = &pme->args;
    while (pme->pass < pme->pass_count) {
        const Pass *pass = &pme->passes[pme->pass];
        args->lj_weights = pass->lj_weights;
        args->strength = (float)pass->strength;
        args->pi_over_beta_squared = (float)pow(PI / pass->beta, 2);
        args->background = (float)pass->background;
        spread(pme);
        if (pme->slabs)
            return slabs_forward(pme->slabs);
        stream_fft_forward(pme->stream, pme->fft, args->charges, args->spectrum);
        solve(pme);
        stream_fft_backward(pme->stream, pme->fft, args->spectrum, args->potential);
        gather(pme);
    }
    return NULL;
}

Exchange *pme_forces(Pme *pme, const Atoms *atoms, bool energies)
{
    pme->args.atoms = *atoms;
    pme->energies = energies;
    pme->pass = 0;
    return begin_passes(pme);
}

Exchange *pme_resume(Pme *pme)
{
    Exchange *next = slabs_resume(pme->slabs);
    if (next)
        return next;
    if (slabs_hold_spectrum(pme->slabs)) {
        solve(pme);
        return slabs_backward(pme->slabs);
    }
    gather(pme);
    return begin_passes(pme);
}
