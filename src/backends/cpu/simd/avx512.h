// AVX-512 with the extensions VL, DQ and BW, for backends/cpu/simd.h.
#pragma once

#include <immintrin.h>

#define SIMD_WIDTH 16

typedef float SimdFloat __attribute__((vector_size(64)));
typedef int SimdInt __attribute__((vector_size(64)));
typedef __mmask16 SimdMask;

DEVICE SimdMask simd_less(SimdFloat a, SimdFloat b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

DEVICE SimdMask simd_equal_int(SimdInt a, SimdInt b)
{
    return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b);
}

DEVICE SimdMask simd_less_int(SimdInt a, SimdInt b)
{
    return _mm512_cmpgt_epi32_mask((__m512i)b, (__m512i)a);
}

DEVICE SimdFloat simd_select(SimdMask mask, SimdFloat a, SimdFloat b)
{
    return _mm512_mask_mov_ps(b, mask, a);
}

DEVICE unsigned simd_bits(SimdMask mask)
{
    return mask;
}

DEVICE SimdMask simd_mask(unsigned bits)
{
    return (SimdMask)bits;
}

DEVICE SimdFloat simd_min(SimdFloat a, SimdFloat b)
{
    return _mm512_min_ps(a, b);
}

DEVICE SimdFloat simd_max(SimdFloat a, SimdFloat b)
{
    return _mm512_max_ps(a, b);
}

DEVICE SimdFloat simd_sqrt(SimdFloat v)
{
    return _mm512_sqrt_ps(v);
}

DEVICE SimdFloat simd_round(SimdFloat v)
{
    return _mm512_roundscale_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

DEVICE SimdFloat simd_rsqrt(SimdFloat v)
{
    const SimdFloat y = _mm512_rsqrt14_ps(v);
    return y + (0.5F * y) * (1 - (v * y) * y); // Newton's step
}

DEVICE SimdFloat simd_zip_low(SimdFloat a, SimdFloat b)
{
    return _mm512_unpacklo_ps(a, b);
}

DEVICE SimdFloat simd_zip_high(SimdFloat a, SimdFloat b)
{
    return _mm512_unpackhi_ps(a, b);
}

DEVICE SimdFloat simd_join(const Quad *quads)
{
    // From memory these are loads and blends, which leave the one port that shuffles free.
    SimdFloat v = _mm512_castps128_ps512(quads[0]);
    v = _mm512_insertf32x4(v, quads[1], 1);
    v = _mm512_insertf32x4(v, quads[2], 2);
    return _mm512_insertf32x4(v, quads[3], 3);
}

DEVICE Quad simd_quad(SimdFloat v, int k)
{
    return k == 0   ? _mm512_castps512_ps128(v)
           : k == 1 ? _mm512_extractf32x4_ps(v, 1)
           : k == 2 ? _mm512_extractf32x4_ps(v, 2)
                    : _mm512_extractf32x4_ps(v, 3);
}

#define SIMD_PICKS 1

DEVICE SimdFloat simd_pick(const float table[32], SimdInt index)
{
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), (__m512i)index, _mm512_loadu_ps(table + 16));
}

DEVICE void simd_compress(void *to, SimdInt v, unsigned bits)
{
    // The form that compresses straight to memory is microcoded on AMD's processors.
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi32((SimdMask)bits, (__m512i)v));
}
