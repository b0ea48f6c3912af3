// Whatever the compiler makes of four lanes, for backends/cpu/simd.h.
#pragma once

#define SIMD_WIDTH 4

#include "backends/cpu/simd/common.h"

DEVICE unsigned simd_bits(SimdMask mask)
{
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
}

DEVICE SimdFloat simd_min(SimdFloat a, SimdFloat b)
{
    return simd_select(a < b, a, b);
}

DEVICE SimdFloat simd_max(SimdFloat a, SimdFloat b)
{
    return simd_select(a > b, a, b);
}

DEVICE SimdFloat simd_sqrt(SimdFloat v)
{
    return (SimdFloat){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
}

DEVICE SimdFloat simd_round(SimdFloat v)
{
    return (SimdFloat){rintf(v[0]), rintf(v[1]), rintf(v[2]), rintf(v[3])};
}

DEVICE SimdFloat simd_rsqrt(SimdFloat v)
{
    return 1 / simd_sqrt(v);
}

DEVICE SimdFloat simd_zip_low(SimdFloat a, SimdFloat b)
{
    return (SimdFloat){a[0], b[0], a[1], b[1]};
}

DEVICE SimdFloat simd_zip_high(SimdFloat a, SimdFloat b)
{
    return (SimdFloat){a[2], b[2], a[3], b[3]};
}
