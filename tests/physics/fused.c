// The fused transforms and solve give what the library's FFTs and the plain solver give.
#include "pme/fused.h"
#include "core/memory.h"
#include "pme/kernels/solve.h"
#include "support/runs.h"

typedef struct {
    float *potential;
    double sums[SUM_COUNT];
} Solution;

static Device *open_device(void)
{
    Error error;
    Device *device = device_open(runs_options().placement.backend, 0, 1, &error);
    assert_non_null(device);
    return device;
}

// Random charges in a triclinic cell, with an influence that leaves even the highest frequencies a large share.
static MeshArgs make_problem(Device *device, const int size[3])
{
    const int points = size[0] * size[1] * size[2], factors = size[0] + size[1] + size[2];
    const Cell cell = {{2, 0, 0}, {0.7F, 2, 0}, {-0.5F, 0.9F, 2}, {0.5F, 0.5F, 0.5F}};
    MeshArgs args = {.size = {size[0], size[1], size[2]}, .strength = 3, .shape.scale = 1e-5F, .background = -2};
    float *values = NEW(float, points + factors);
    unsigned short seed[3] = {1, 2, 3};
    for (int n = 0; n < points; n++)
        values[n] = (float)erand48(seed) - 0.5F;
    args.charges = DEVICE_TABLE(device, values, points);
    for (int d = 0, n = 0; d < 3; d++)
        for (int k = 0; k < size[d]; k++)
            values[n++] = 1 + fabsf(frequency(k, size[d])) / (float)(d + 2);
    args.spline_factors = DEVICE_TABLE(device, values, factors);
    args.atoms.cell = DEVICE_TABLE(device, &cell, 1);
    args.atoms.sums =
        device_table(device, (double[SUM_STRIPES * SUM_COUNT]){0}, sizeof(double[SUM_STRIPES][SUM_COUNT]));
    DEVICE_RESERVE(device, args.potential, points);
    free(values);
    return args;
}

static Solution solve(Device *device, Stream *stream, const int size[3], bool fuses)
{
    const MeshFlavour flavour = {.energies = true};
    const int points = size[0] * size[1] * size[2], waves = size[0] * size[1] * (size[2] / 2 + 1);
    MeshArgs args = make_problem(device, size);
    if (fuses) {
        FusedTransform *fused = fused_create(device, size);
        assert_non_null(fused);
        fused_convolve(fused, stream, fused_solver(fused, flavour, "solve"), &args);
        fused_release(fused);
    } else {
        Fft *fft = device_fft(device, FFT_VOLUME, size, "FFT");
        DEVICE_RESERVE(device, args.spectrum, waves);
        stream_fft_forward(stream, fft, args.charges, args.spectrum);
        stream_launch(stream, device_kernel(device, &solve_poisson_code, &flavour, "solve"), waves, &args);
        stream_fft_backward(stream, fft, args.spectrum, args.potential);
    }
    Solution solution = {stream_read_new(stream, args.potential, points, sizeof(float))};
    double sums[SUM_STRIPES * SUM_COUNT];
    stream_read(stream, sums, args.atoms.sums, 0, sizeof sums);
    for (int n = 0; n < SUM_STRIPES * SUM_COUNT; n++)
        solution.sums[n % SUM_COUNT] += sums[n];
    float *charges = stream_read_new(stream, args.charges, points, sizeof(float));
    for (int n = 0; n < points; n++)
        assert_true(charges[n] == 0);
    free(charges);
    return solution;
}

static void compare(int count, const int sizes[][3])
{
    Device *device = open_device();
    Stream *stream = device_stream(device, "mesh", false);
    for (int n = 0; n < count; n++) {
        const int points = sizes[n][0] * sizes[n][1] * sizes[n][2];
        Solution got = solve(device, stream, sizes[n], true), want = solve(device, stream, sizes[n], false);
        double largest = 0;
        for (int k = 0; k < points; k++)
            largest = fmax(largest, fabsf(want.potential[k]));
        assert_true(largest > 1 && want.sums[TERM_COULOMB_MESH] > 1);
        for (int k = 0; k < points; k++)
            assert_near(got.potential[k], want.potential[k], 10 * FLT_EPSILON * largest);
        for (int k = 0; k < SUM_COUNT; k++)
            assert_near(got.sums[k], want.sums[k], 20 * FLT_EPSILON * want.sums[TERM_COULOMB_MESH]);
        free(got.potential);
        free(want.potential);
    }
    device_close(device);
}

static void a_small_grid(void **state)
{
    (void)state;
    compare(1, (const int[][3]){{12, 10, 16}});
}

// Odd and even lengths on each axis, and all radices from 1 to 20.
static void every_radix(void **state)
{
    (void)state;
    static const int sizes[][3] = {{4, 6, 4},   {25, 21, 18}, {13, 11, 34}, {7, 19, 28}, {72, 5, 200},
                                   {6, 168, 8}, {240, 9, 6},  {5, 6, 720},  {36, 28, 32}};
    compare(LENGTH(sizes), sizes);
}

// The CPU allows a block 1 MiB, and these planes are larger than a GPU's too.
static void planes_too_large_for_a_block(void **state)
{
    (void)state;
    compare(2, (const int[][3]){{4, 400, 720}, {3, 361, 760}});
}

static void other_grids_are_left_to_the_library(void **state)
{
    (void)state;
    static const int sizes[][3] = {{8, 8, 9}, {23, 8, 8}, {8, 46, 8}, {8, 8, 1024}};
    Device *device = open_device();
    for (int n = 0; n < LENGTH(sizes); n++)
        assert_null(fused_create(device, sizes[n]));
    device_close(device);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_small_grid), cmocka_unit_test(every_radix),
                                       cmocka_unit_test(planes_too_large_for_a_block),
                                       cmocka_unit_test(other_grids_are_left_to_the_library)};
    const int status = runs_configure(argc, argv);
    return status ? status : cmocka_run_group_tests(tests, NULL, NULL);
}
