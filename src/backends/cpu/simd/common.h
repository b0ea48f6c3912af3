// What C's vector operators say as well as intrinsics would, for the sets whose masks are vectors. They define
// SIMD_WIDTH first.
#pragma once

typedef float SimdFloat __attribute__((vector_size(4 * SIMD_WIDTH)));
typedef int SimdInt __attribute__((vector_size(4 * SIMD_WIDTH)));
typedef SimdInt SimdMask;

DEVICE SimdMask simd_less(SimdFloat a, SimdFloat b)
{
    return a < b;
}

DEVICE SimdMask simd_equal_int(SimdInt a, SimdInt b)
{
    return a == b;
}

DEVICE SimdMask simd_less_int(SimdInt a, SimdInt b)
{
    return a < b;
}

DEVICE SimdFloat simd_select(SimdMask mask, SimdFloat a, SimdFloat b)
{
    return (SimdFloat)((mask & (SimdInt)a) | (~mask & (SimdInt)b));
}

DEVICE SimdMask simd_mask(unsigned bits)
{
    SimdInt own;
    memcpy(&own, (const int[]){1, 2, 4, 8, 16, 32, 64, 128}, sizeof own);
    return (own & (int)bits) == own;
}

#if SIMD_WIDTH == 4
DEVICE SimdFloat simd_join(const Quad *quads)
{
    return quads[0];
}

DEVICE Quad simd_quad(SimdFloat v, int k)
{
    (void)k;
    return v;
}

DEVICE void simd_compress(void *to, SimdInt v, unsigned bits)
{
    int count = 0;
    for (int n = 0; n < SIMD_WIDTH; n++) {
        ((int *)to)[count] = v[n];
        count += bits >> n & 1;
    }
}
#endif
