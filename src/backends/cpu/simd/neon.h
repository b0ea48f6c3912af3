// NEON on 64-bit Arm, for backends/cpu/simd.h.
#pragma once

#include <arm_neon.h>

#define SIMD_WIDTH 4

#include "backends/cpu/simd/common.h"

DEVICE unsigned simd_bits(SimdMask mask)
{
    return (unsigned)vaddvq_s32(mask & (SimdInt){1, 2, 4, 8});
}

DEVICE SimdFloat simd_min(SimdFloat a, SimdFloat b)
{
    return vminq_f32(a, b);
}

DEVICE SimdFloat simd_max(SimdFloat a, SimdFloat b)
{
    return vmaxq_f32(a, b);
}

DEVICE SimdFloat simd_sqrt(SimdFloat v)
{
    return vsqrtq_f32(v);
}

DEVICE SimdFloat simd_round(SimdFloat v)
{
    return vrndnq_f32(v);
}

DEVICE SimdFloat simd_rsqrt(SimdFloat v)
{
    SimdFloat y = vrsqrteq_f32(v); // 8 bits, which each of Newton's steps doubles
    y *= vrsqrtsq_f32(v * y, y);
    return y * vrsqrtsq_f32(v * y, y);
}

DEVICE SimdFloat simd_zip_low(SimdFloat a, SimdFloat b)
{
    return vzip1q_f32(a, b);
}

DEVICE SimdFloat simd_zip_high(SimdFloat a, SimdFloat b)
{
    return vzip2q_f32(a, b);
}
