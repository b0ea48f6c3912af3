// Vectors of SIMD_WIDTH lanes, for the files in src/*/simd, which are compiled once for each instruction set. Such a
// file includes this header first, keeps its functions static, and gives the CPU its own form of a kernel:
//
//     static void halve_range(const HalveArgs *args, int first, int end)
//     {
//         for (int n = first; n < end; n++)
//             simd_store(args->y + n * SIMD_WIDTH, simd_load(args->y + n * SIMD_WIDTH) / 2);
//     }
//     SIMD_KERNEL(halve, HalveArgs, halve_range)
//
// A thread calls it for some range of the launch's teams. That defines SIMD_NAME(halve_code), for backends/forms.h.
//
// SimdFloat and SimdInt take C's arithmetic operators, with each other's like or with scalars, and v[lane]. A SimdMask
// has a truth per lane, and takes &, | and ~. A *quad* is four adjacent lanes, and holds a Float4.
//
// The header of an instruction set defines SIMD_WIDTH, the three types, and:
//     simd_less, simd_equal_int, simd_less_int      comparisons
//     simd_select(mask, a, b)                       mask ? a : b
//     simd_bits(mask), simd_mask(bits)              a mask as a bit per lane, and back; higher bits are ignored
//     simd_min, simd_max, simd_sqrt, simd_round     rounding is to the nearest
//     simd_rsqrt                                    within 2 units in the last place; anything for 0
//     simd_zip_low(a, b), simd_zip_high(a, b)       in each quad: a0 b0 a1 b1, and a2 b2 a3 b3
//     simd_join(quads), simd_quad(v, k)             a vector from SIMD_QUADS quads, and its quad k
//     simd_compress(to, v, bits)                    stores the lanes of those bits adjacently; may write SIMD_WIDTH
//     ints
#pragma once

#include <math.h>
#include <string.h>

// On x86 these two are calls, for the sake of a NaN in the second argument. One in the first is still ignored.
static inline float inline_fminf(float a, float b)
{
    return a < b ? a : b;
}

static inline float inline_fmaxf(float a, float b)
{
    return a > b ? a : b;
}
#define fminf inline_fminf
#define fmaxf inline_fmaxf

#include "backends/cpu/threads.h"
#include "backends/kernel.h"

typedef float Quad __attribute__((vector_size(16), may_alias));

#include SIMD_HEADER

enum { SIMD_QUADS = SIMD_WIDTH / 4, SIMD_ALL = (1 << SIMD_WIDTH) - 1 };

// Before a loop of a few rounds whose arrays should be registers.
#ifdef __SANITIZE_ADDRESS__ // which takes minutes to check unrolled code, and makes it slower than the loops
#define SIMD_UNROLL
#else
#define SIMD_UNROLL _Pragma("GCC unroll 20")
#endif

// ---- Making and storing vectors. Memory need not be aligned. ----

DEVICE SimdFloat simd_float(float value)
{
    return value - (SimdFloat){0}; // unlike a sum, this is exact for -0 and so costs nothing
}

DEVICE SimdInt simd_int(int value)
{
    return value - (SimdInt){0};
}

DEVICE SimdFloat simd_load(const float *from)
{
    SimdFloat v;
    memcpy(&v, from, sizeof v);
    return v;
}

DEVICE SimdInt simd_load_int(const void *from)
{
    SimdInt v;
    memcpy(&v, from, sizeof v);
    return v;
}

DEVICE void simd_store(float *to, SimdFloat v)
{
    memcpy(to, &v, sizeof v);
}

DEVICE void simd_store_int(void *to, SimdInt v)
{
    memcpy(to, &v, sizeof v);
}

// 0, 1, 2, ...
DEVICE SimdInt simd_lanes(void)
{
    static const int lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return simd_load_int(lanes);
}

// The first `count` lanes; any count will do.
DEVICE SimdMask simd_first(int count)
{
    return simd_less_int(simd_lanes(), simd_int(count));
}

// ---- Arithmetic. A cast between SimdFloat and SimdInt keeps the bits; these two convert the values. ----

DEVICE SimdFloat simd_to_float(SimdInt v)
{
    return __builtin_convertvector(v, SimdFloat);
}

// Towards 0.
DEVICE SimdInt simd_to_int(SimdFloat v)
{
    return __builtin_convertvector(v, SimdInt);
}

// mask ? v : 0
DEVICE SimdFloat simd_keep(SimdMask mask, SimdFloat v)
{
    return simd_select(mask, v, simd_float(0));
}

DEVICE SimdInt simd_select_int(SimdMask mask, SimdInt a, SimdInt b)
{
    return (SimdInt)simd_select(mask, (SimdFloat)a, (SimdFloat)b);
}

DEVICE SimdFloat simd_abs(SimdFloat v)
{
    return (SimdFloat)((SimdInt)v & 0x7FFFFFFF);
}

// For x <= 0, within a few units in the last place. Results below 1e-26 are 0, which keeps their products from being
// subnormal and slow.
DEVICE SimdFloat simd_exp(SimdFloat x)
{
    // x = n log 2 + r, with log 2 in two parts of which the first times n is exact; then Taylor's series.
    const SimdFloat n = simd_round(simd_max(x, simd_float(-64)) * 1.44269504F);
    const SimdFloat r = x - n * 0.693359375F + n * 2.12194440e-4F;
    const SimdFloat high = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
    const SimdFloat series = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * high)));
    return simd_keep(simd_less(simd_float(-60), x), series * (SimdFloat)((simd_to_int(n) + 127) << 23));
}

// For x >= 0. The polynomial is a least-squares fit to erfc(x) exp(x^2)/t for x up to 8, with a relative error of 5e-8.
DEVICE SimdFloat simd_erfc(SimdFloat x)
{
    static const float fit[] = {-0.0588165758F, 0.283194038F, -0.483994155F, 0.273955565F, -0.0234501224F,
                                0.201180463F,   0.243530552F, 0.282309577F,  0.282090614F};
    const SimdFloat t = 2 / (2 + x);
    SimdFloat sum = simd_float(fit[0]);
    SIMD_UNROLL
    for (int n = 1; n < 9; n++)
        sum = sum * t + fit[n];
    return sum * t * simd_exp(-x * x);
}

// For x > 0, within a few units in the last place. A third of the bits gives x^(-1/3) to 4%, and each of Newton's steps
// about squares that error.
DEVICE SimdFloat simd_cbrt(SimdFloat x)
{
    SimdFloat y = (SimdFloat)(0x54A2FA8C - simd_to_int(simd_to_float((SimdInt)x) * (1.0F / 3)));
    SIMD_UNROLL
    for (int n = 0; n < 3; n++)
        y += y * (1.0F / 3) * (1 - x * y * y * y);
    return x * y * y;
}

DEVICE Quad simd_sum_quads(SimdFloat v)
{
    Quad sum = simd_quad(v, 0);
    SIMD_UNROLL
    for (int k = 1; k < SIMD_QUADS; k++)
        sum += simd_quad(v, k);
    return sum;
}

DEVICE float simd_sum(SimdFloat v)
{
    const Quad sum = simd_sum_quads(v);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

// ---- Three-dimensional vectors, as in core/kernels/vector.h. ----

typedef struct {
    SimdFloat x, y, z;
} SimdVec3;

DEVICE SimdVec3 simd_vec3(Vec3 v)
{
    return (SimdVec3){simd_float(v.x), simd_float(v.y), simd_float(v.z)};
}

DEVICE SimdVec3 simd_vec_add(SimdVec3 a, SimdVec3 b)
{
    return (SimdVec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

DEVICE SimdVec3 simd_vec_sub(SimdVec3 a, SimdVec3 b)
{
    return (SimdVec3){a.x - b.x, a.y - b.y, a.z - b.z};
}

// a + s b
DEVICE SimdVec3 simd_vec_step(SimdVec3 a, SimdFloat s, SimdVec3 b)
{
    return (SimdVec3){a.x + s * b.x, a.y + s * b.y, a.z + s * b.z};
}

DEVICE SimdFloat simd_vec_dot(SimdVec3 a, SimdVec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

// ---- A Float4 per lane. Loading them whole and transposing beats the processors' gather instructions. ----

typedef struct {
    SimdFloat x, y, z, w;
} SimdFloat4;

DEVICE SimdVec3 simd_xyz(SimdFloat4 v)
{
    return (SimdVec3){v.x, v.y, v.z};
}

DEVICE SimdFloat4 simd_with_w(SimdVec3 v, SimdFloat w)
{
    return (SimdFloat4){v.x, v.y, v.z, w};
}

// Transposes the 4 x 4 matrix that each quad of the four vectors makes.
DEVICE SimdFloat4 simd_transpose(SimdFloat4 v)
{
    const SimdFloat a = simd_zip_low(v.x, v.z), b = simd_zip_low(v.y, v.w);
    const SimdFloat c = simd_zip_high(v.x, v.z), d = simd_zip_high(v.y, v.w);
    return (SimdFloat4){simd_zip_low(a, b), simd_zip_high(a, b), simd_zip_low(c, d), simd_zip_high(c, d)};
}

// Lane n gets what lies index[n] times `stride` bytes into the array.
DEVICE SimdFloat4 simd_gather4_by(const Float4 *array, const int index[SIMD_WIDTH], ptrdiff_t stride)
{
    Quad quads[4][SIMD_QUADS];
    SIMD_UNROLL
    for (int n = 0; n < SIMD_WIDTH; n++)
        quads[n % 4][n / 4] = *(const Quad *)((const char *)array + index[n] * stride);
    return simd_transpose(
        (SimdFloat4){simd_join(quads[0]), simd_join(quads[1]), simd_join(quads[2]), simd_join(quads[3])});
}

// Lane n gets array[index[n]].
DEVICE SimdFloat4 simd_gather4(const Float4 *array, const int index[SIMD_WIDTH])
{
    return simd_gather4_by(array, index, sizeof *array);
}

// Lane n gets array[n].
DEVICE SimdFloat4 simd_load4(const Float4 *array)
{
    static const int index[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return simd_gather4(array, index);
}

// Lane n's Float4, from the transpose of a SimdFloat4.
DEVICE Quad simd_lane4(SimdFloat4 transposed, int n)
{
    return simd_quad(n % 4 == 0   ? transposed.x
                     : n % 4 == 1 ? transposed.y
                     : n % 4 == 2 ? transposed.z
                                  : transposed.w,
                     n / 4);
}

DEVICE void simd_scatter4(Float4 *array, const int index[SIMD_WIDTH], SimdFloat4 v)
{
    v = simd_transpose(v);
    SIMD_UNROLL
    for (int n = 0; n < SIMD_WIDTH; n++)
        *(Quad *)&array[index[n]] = simd_lane4(v, n);
}

// Not atomic. Lanes may have the same index.
DEVICE void simd_scatter_add4_by(Float4 *array, const int index[SIMD_WIDTH], ptrdiff_t stride, SimdFloat4 v)
{
    v = simd_transpose(v);
    SIMD_UNROLL
    for (int n = 0; n < SIMD_WIDTH; n++)
        *(Quad *)((char *)array + index[n] * stride) += simd_lane4(v, n);
}

DEVICE void simd_scatter_add4(Float4 *array, const int index[SIMD_WIDTH], SimdFloat4 v)
{
    simd_scatter_add4_by(array, index, sizeof *array, v);
}

// ---- Tables ----

typedef struct {
    SimdFloat x, y;
} SimdFloat2;

// As index_within.
DEVICE SimdInt simd_index_within(SimdFloat x, int count)
{
    return simd_to_int(simd_min(simd_keep(simd_less(simd_float(0), x), x), simd_float((float)(count - 1))));
}

DEVICE SimdFloat simd_look_up(const float *table, SimdInt index)
{
    float values[SIMD_WIDTH];
    for (int n = 0; n < SIMD_WIDTH; n++)
        values[n] = table[index[n]];
    return simd_load(values);
}

// Takes only the lowest five bits of each index. SIMD_PICKS says whether the set has one instruction for that.
#ifndef SIMD_PICKS
#define SIMD_PICKS 0

DEVICE SimdFloat simd_pick(const float table[32], SimdInt index)
{
    return simd_look_up(table, index & 31);
}
#endif

DEVICE SimdFloat2 simd_gather2_by(const Float2 *array, const int index[SIMD_WIDTH], ptrdiff_t stride)
{
    typedef double Bits __attribute__((may_alias)); // of a Float2
    typedef double TwoBits __attribute__((vector_size(16)));
    double bits[SIMD_WIDTH];
    SIMD_UNROLL
    for (int n = 0; n < SIMD_WIDTH; n++)
        bits[n] = *(const Bits *)((const char *)array + index[n] * stride);
    Quad lower[SIMD_QUADS], upper[SIMD_QUADS];
    SIMD_UNROLL
    for (int k = 0; k < SIMD_QUADS; k++) {
        lower[k] = (Quad)(TwoBits){bits[4 * k], bits[4 * k + 1]};
        upper[k] = (Quad)(TwoBits){bits[4 * k + 2], bits[4 * k + 3]};
    }
    const SimdFloat even = simd_zip_low(simd_join(lower), simd_join(upper));
    const SimdFloat odd = simd_zip_high(simd_join(lower), simd_join(upper));
    return (SimdFloat2){simd_zip_low(even, odd), simd_zip_high(even, odd)};
}

DEVICE SimdFloat2 simd_look_up2(const Float2 *table, SimdInt index)
{
    int places[SIMD_WIDTH];
    simd_store_int(places, index);
    return simd_gather2_by(table, places, sizeof *table);
}

// ---- Kernels ----

// Adds a thread's SUM_COUNT sums to its stripe of Atoms.sums.
DEVICE void thread_add_sums(double *stripes, const double *sums)
{
    const double scale = (double)(1L << launch_sum_bits); // see team_add_to
    for (int n = 0; n < SUM_COUNT; n++)
        if (sums[n] != 0)
            atomic_add_double(&stripes[thread_index() % SUM_STRIPES * SUM_COUNT + n],
                              launch_sum_bits > 0 ? rint(scale * sums[n]) / scale : sums[n]);
}

#define SIMD_PASTE(name, set) name##_##set
#define SIMD_SYMBOL(name, set) SIMD_PASTE(name, set)
#define SIMD_NAME(name) SIMD_SYMBOL(name, SIMD_SET)

#define SIMD_KERNEL_CODE(kernel, Args, call, ...)                                                                  \
    static void kernel##_simd(const void *args, const void *flavour, int first, int end, int index, void *scratch) \
    {                                                                                                              \
        (void)flavour, (void)first, (void)end, (void)index, (void)scratch;                                         \
        call;                                                                                                      \
    }                                                                                                              \
    const KernelCode SIMD_NAME(kernel##_code) = {                                                                  \
        .name = #kernel, .args_bytes = sizeof(Args), .run = kernel##_simd, __VA_ARGS__};

#define SIMD_KERNEL(kernel, Args, function) SIMD_KERNEL_CODE(kernel, Args, function(args, first, end), .tallies = false)

// Every thread calls the function once.
#define THREAD_KERNEL(kernel, Args, function) SIMD_KERNEL_CODE(kernel, Args, function(args), .per_thread = true)

// With a flavour, and perhaps SCRATCH(Type), which is per thread.
#define TUNED_SIMD_KERNEL(kernel, Args, Flavour, function, ...)                                    \
    SIMD_KERNEL_CODE(kernel, Args, function(args, *(const Flavour *)flavour, first, end, scratch), \
                     .flavour_type = #Flavour, .flavour_bytes = sizeof(Flavour), __VA_ARGS__)
