// AVX2 with FMA, for backends/cpu/simd.h.
#pragma once

#include <immintrin.h>

#define SIMD_WIDTH 8

#include "backends/cpu/simd/common.h"

DEVICE unsigned simd_bits(SimdMask mask)
{
    return (unsigned)_mm256_movemask_ps((SimdFloat)mask);
}

DEVICE SimdFloat simd_min(SimdFloat a, SimdFloat b)
{
    return _mm256_min_ps(a, b);
}

DEVICE SimdFloat simd_max(SimdFloat a, SimdFloat b)
{
    return _mm256_max_ps(a, b);
}

DEVICE SimdFloat simd_sqrt(SimdFloat v)
{
    return _mm256_sqrt_ps(v);
}

DEVICE SimdFloat simd_round(SimdFloat v)
{
    return _mm256_round_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

DEVICE SimdFloat simd_rsqrt(SimdFloat v)
{
    const SimdFloat y = _mm256_rsqrt_ps(v);
    return y + (0.5F * y) * (1 - (v * y) * y); // Newton's step
}

DEVICE SimdFloat simd_zip_low(SimdFloat a, SimdFloat b)
{
    return _mm256_unpacklo_ps(a, b);
}

DEVICE SimdFloat simd_zip_high(SimdFloat a, SimdFloat b)
{
    return _mm256_unpackhi_ps(a, b);
}

DEVICE SimdFloat simd_join(const Quad *quads)
{
    return _mm256_set_m128(quads[1], quads[0]);
}

DEVICE Quad simd_quad(SimdFloat v, int k)
{
    return k == 0 ? _mm256_castps256_ps128(v) : _mm256_extractf128_ps(v, 1);
}

// For each set of eight bits, their places, a byte each. A bit that is set pushes the higher ones up by a byte.
#define PLACES_1(higher) (higher), (higher) << 8
#define PLACES_2(higher) PLACES_1(higher), PLACES_1((higher) << 8 | 1)
#define PLACES_4(higher) \
    PLACES_2(higher), PLACES_2((higher) << 8 | 2), PLACES_2((higher) << 8 | 3), PLACES_2((higher) << 16 | 0x302)
#define PLACES_6(higher) \
    PLACES_4(higher), PLACES_4((higher) << 8 | 4), PLACES_4((higher) << 8 | 5), PLACES_4((higher) << 16 | 0x504)
static const uint64_t simd_bit_places[256] = {PLACES_6(0ULL), PLACES_6(6ULL), PLACES_6(7ULL), PLACES_6(0x706ULL)};

DEVICE void simd_compress(void *to, SimdInt v, unsigned bits)
{
    const __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&simd_bit_places[bits & 255]));
    _mm256_storeu_si256(to, _mm256_permutevar8x32_epi32((__m256i)v, places));
}
