// Vectors of complex numbers, with which the reference takes derivatives of formulas that it only writes down. For a
// tiny h, f(x + ih) = f(x) + ih f'(x) to full precision (Squire and Trapp, SIAM Review 40, 110, 1998).
#pragma once

#include <complex.h>

#define COMPLEX_STEP 1e-30

typedef double complex Number;

typedef struct {
    Number at[3];
} Vector;

static inline Vector vector_of(const double x[3])
{
    return (Vector){{x[0], x[1], x[2]}};
}

// a + s b
static inline Vector along(Vector a, Number s, Vector b)
{
    return (Vector){{a.at[0] + s * b.at[0], a.at[1] + s * b.at[1], a.at[2] + s * b.at[2]}};
}

static inline Vector between(Vector from, Vector to)
{
    return along(to, -1, from);
}

static inline Number dot(Vector a, Vector b)
{
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

static inline Vector cross(Vector a, Vector b)
{
    return (Vector){{a.at[1] * b.at[2] - a.at[2] * b.at[1], a.at[2] * b.at[0] - a.at[0] * b.at[2],
                     a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

static inline Number length(Vector a)
{
    return csqrt(dot(a, a));
}
