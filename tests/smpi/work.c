// The simulated time of the kernels. It follows from the work that each was given, and not from how long it really
// took, so a simulation has the same result on any machine and under any load.
#include <string.h>
#include <time.h>

#include "backends/cpu/fft.h"
#include "core/memory.h"
#include "nbnxm/kernels/pair_args.h"
#include "pme/kernels/mesh.h"
#include "pme/kernels/pieces.h"
#include "smpi/probe.h"

static const Atoms *charged_atoms;

// ---- Units of work ----

static double teams(const Launch *launch)
{
    return launch->teams;
}

static double home_slots(const Launch *launch)
{
    (void)launch;
    return atoms_home_slots(charged_atoms);
}

// A row takes whole vectors of 16 entries, and about two more to load its cluster and store the forces.
static double row_vectors(const Launch *launch)
{
    const PairArgs *args = launch->args;
    int vectors = 0;
    for (const PairRow *row = args->list.rows; row < args->list.rows + args->row_count; row++)
        vectors += row->inner.end > 0 ? 2 + (row->inner.end + 15) / 16 : 0;
    return vectors;
}

static double waves(const Launch *launch)
{
    return mesh_box_points(((const MeshArgs *)launch->args)->columns);
}

static double points_moved(const Launch *launch)
{
    const PieceArgs *args = launch->args;
    int pieces = 0;
    for (int x = 0; x < args->extent[0]; x++)
        pieces = int_max(pieces, args->spans[x].end);
    double points = 0;
    for (int n = 0; n < pieces; n++)
        points += mesh_box_points(args->pieces[n].part);
    return points;
}

// From `scripts/simulate --calibrate` on one core of an AMD EPYC with AVX-512. None comes from the planner's model.
static const struct {
    const char *name;
    double (*units)(const Launch *launch);
    double nanoseconds; // for each
} rates[] = {
    {"fft", NULL, 0.27}, // a float, times the base-2 logarithm of the transform's size
    {"pair_forces", row_vectors, 110},
    {"spread_charges", home_slots, 28},
    {"solve_poisson", waves, 2.6},
    {"gather_forces", home_slots, 28},
    {"move_pieces", points_moved, 0.73},
    {"pack_atoms", teams, 4.6},
    {"unpack_atoms", teams, 6},
    {"leap_frog", home_slots, 16},
};

// ---- Charging ----

static struct {
    double units, nanoseconds;
} measured[LENGTH(rates)];

// The brackets keep SMPI's macro of that name from putting in the simulated clock.
static double real_nanoseconds(void)
{
    struct timespec now;
    (clock_gettime)(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

// Under SMPI, a sleep only moves the simulated clock.
static void charge(int kind, double units, double started)
{
    measured[kind].nanoseconds += real_nanoseconds() - started;
    measured[kind].units += units;
    const int64_t nanoseconds = (int64_t)(units * rates[kind].nanoseconds), second = 1000000000;
    const struct timespec time = {nanoseconds / second, nanoseconds % second};
    nanosleep(&time, NULL);
}

void work_charge(const Atoms *atoms)
{
    charged_atoms = atoms;
}

WRAP(threads_launch);
void wrapped_threads_launch(Threads *threads, const Launch *launch)
{
    const double started = real_nanoseconds();
    real_threads_launch(threads, launch);
    if (!charged_atoms)
        return;
    int kind = 0;
    while (strcmp(rates[kind].name, launch->code->name) != 0)
        if (++kind == LENGTH(rates))
            error_abort("tests/smpi/work.c has no time for the kernel %s", launch->code->name);
    charge(kind, rates[kind].units(launch), started);
}

static struct {
    const CpuFft *fft;
    double units;
} ffts[16];
static int fft_count;

WRAP(cpu_fft_create);
CpuFft *wrapped_cpu_fft_create(Context *context, FftKind kind, const int size[3], int threads)
{
    if (fft_count == LENGTH(ffts))
        error_abort("tests/smpi/work.c has no room for another FFT");
    CpuFft *fft = real_cpu_fft_create(context, kind, size, threads);
    const double points = (double)size[0] * size[1] * size[2];
    const double length = kind == FFT_COLUMNS  ? size[0]
                          : kind == FFT_LINES  ? size[2]
                          : kind == FFT_PLANES ? size[1] * size[2]
                                               : points;
    ffts[fft_count].fft = fft;
    ffts[fft_count++].units = (kind == FFT_COLUMNS ? 2 : 1) * points * log2(length);
    return fft;
}

WRAP(cpu_fft_run);
void wrapped_cpu_fft_run(const CpuFft *fft, Threads *threads, bool forward, void *grid, void *spectrum)
{
    const double started = real_nanoseconds();
    real_cpu_fft_run(fft, threads, forward, grid, spectrum);
    int n = fft_count - 1;
    while (ffts[n].fft != fft)
        n--;
    if (charged_atoms)
        charge(0, ffts[n].units, started);
}

json_t *work_measured_rates(const Comm *ranks)
{
    comm_sum(ranks, (double *)measured, 2 * LENGTH(rates));
    json_t *found = json_object();
    for (int kind = 0; kind < LENGTH(rates); kind++)
        if (measured[kind].units > 0)
            json_object_set_new(found, rates[kind].name, json_real(measured[kind].nanoseconds / measured[kind].units));
    return found;
}
