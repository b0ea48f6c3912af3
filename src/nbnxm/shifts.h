// The periodic images that a pair search has to visit.
#pragma once

#include "core/box.h"
#include "nbnxm/kernels/tables.h"

// Lists the lattice vectors, along the axes that are not split, that can bring an atom within `radius` of another, if
// all lie in a brick of that extent. Returns their number, which is odd: the middle one is zero, and those after it are
// the opposites of those before. The rest of `shifts` leads far away.
int shifts_in_range(const Box *box, Vec3 extent, double radius, int split_axes, Float4 shifts[SHIFTS]);
