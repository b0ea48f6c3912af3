// Geometry and memory for the formulas of core/kernels/real.h. In a kernel a Real3 is a Vec3, and an Index one atom's.
// backends/cpu/simd_real3.h has the same names for a vector of atoms, and makes the functions of vector.h accept them.
#pragma once

#include "core/kernels/atoms.h"
#include "core/kernels/real.h"

#ifndef SIMD_WIDTH

typedef Vec3 Real3;
typedef Float4 Real4;
typedef Tensor RealTensor;

#define real3 vec3
#define real_sqrt sqrtf
#define real_atan2 atan2f
#define index_of(value) (value)
#define index_less(a, b) ((a) < (b))
#define index_equal(a, b) ((a) == (b))
#define index_keep(flag, index) ((flag) ? (index) : 0)
#define flag_any(flag) (flag)

// `index` must be a variable. `part` picks from the entry, as in real_at(groups, group, .scale).
#define real4_at(array, index) ((array)[index])
#define real4_put(array, index, value) ((array)[index] = (value))
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define real_at(array, index, part) ((array)[(unsigned)(index)] part)
#define index_at real_at

#endif
