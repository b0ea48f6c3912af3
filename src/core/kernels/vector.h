// The small types that kernels and host code share. They have the same layout on every back end.
#pragma once

// A GPU's dialect header has defined these before this file is read; the host and the CPU back end take these.
#ifndef DEVICE
#include <math.h>
#include <stdbool.h>
#define DEVICE static inline __attribute__((always_inline, unused))
#define GLOBAL
#define LOCAL
#endif

typedef struct {
    float x, y, z;
} Vec3;

typedef struct __attribute__((aligned(8))) {
    float x, y;
} Float2;

typedef struct __attribute__((aligned(16))) {
    float x, y, z, w;
} Float4;

typedef struct __attribute__((aligned(16))) {
    int x, y, z, w;
} Int4;

// A symmetric tensor.
typedef struct {
    float xx, yy, zz, xy, xz, yz;
} Tensor;

DEVICE Vec3 vec3(float x, float y, float z)
{
    const Vec3 v = {x, y, z};
    return v;
}

DEVICE Vec3 xyz(Float4 v)
{
    return vec3(v.x, v.y, v.z);
}

DEVICE Float4 with_w(Vec3 v, float w)
{
    const Float4 result = {v.x, v.y, v.z, w};
    return result;
}

DEVICE Vec3 vec_add(Vec3 a, Vec3 b)
{
    return vec3(a.x + b.x, a.y + b.y, a.z + b.z);
}

DEVICE Vec3 vec_sub(Vec3 a, Vec3 b)
{
    return vec3(a.x - b.x, a.y - b.y, a.z - b.z);
}

DEVICE Vec3 vec_scale(float s, Vec3 a)
{
    return vec3(s * a.x, s * a.y, s * a.z);
}

// Component by component.
DEVICE Vec3 vec_times(Vec3 a, Vec3 b)
{
    return vec3(a.x * b.x, a.y * b.y, a.z * b.z);
}

// a + s b
DEVICE Vec3 vec_step(Vec3 a, float s, Vec3 b)
{
    return vec3(a.x + s * b.x, a.y + s * b.y, a.z + s * b.z);
}

DEVICE float vec_dot(Vec3 a, Vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

DEVICE Vec3 vec_cross(Vec3 a, Vec3 b)
{
    return vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

DEVICE Vec3 vec_unit(Vec3 a)
{
    return vec_scale(1 / sqrtf(vec_dot(a, a)), a);
}

DEVICE Vec3 vec_min(Vec3 a, Vec3 b)
{
    return vec3(fminf(a.x, b.x), fminf(a.y, b.y), fminf(a.z, b.z));
}

DEVICE Vec3 vec_max(Vec3 a, Vec3 b)
{
    return vec3(fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z));
}

DEVICE Tensor tensor_zero(void)
{
    const Tensor t = {0, 0, 0, 0, 0, 0};
    return t;
}

// t + the upper triangle of a (x) b. Only sums that are symmetric as a whole may be built from it.
DEVICE Tensor tensor_add_outer(Tensor t, Vec3 a, Vec3 b)
{
    const Tensor sum = {t.xx + a.x * b.x, t.yy + a.y * b.y, t.zz + a.z * b.z,
                        t.xy + a.x * b.y, t.xz + a.x * b.z, t.yz + a.y * b.z};
    return sum;
}

DEVICE int int_min(int a, int b)
{
    return a < b ? a : b;
}

DEVICE int int_max(int a, int b)
{
    return a > b ? a : b;
}

// The whole part of x, kept within 0 and count - 1 whatever x is, NaN too.
DEVICE int index_within(float x, int count)
{
    return (int)fminf(fmaxf(x, 0), (float)(count - 1));
}
