// The periodic cell as kernels see it.
#pragma once

#include "core/kernels/vector.h"

typedef struct {
    Vec3 a, b, c;
    Vec3 inverse; // 1/ax, 1/by, 1/cz
} Cell;

// The coefficients of x along a, b and c.
DEVICE Vec3 cell_fractions(Cell cell, Vec3 x)
{
    const float along_c = x.z * cell.inverse.z;
    const float along_b = (x.y - along_c * cell.c.y) * cell.inverse.y;
    return vec3((x.x - along_c * cell.c.x - along_b * cell.b.x) * cell.inverse.x, along_b, along_c);
}

// The vector with coefficients n along a, b and c.
DEVICE Vec3 cell_vector(Cell cell, Vec3 n)
{
    return vec3(n.x * cell.a.x + n.y * cell.b.x + n.z * cell.c.x, n.y * cell.b.y + n.z * cell.c.y, n.z * cell.c.z);
}

// The reciprocal vector with coefficients n. It also turns a gradient by fractions into a gradient by x.
DEVICE Vec3 cell_reciprocal(Cell cell, Vec3 n)
{
    const float x = n.x * cell.inverse.x, y = (n.y - cell.b.x * x) * cell.inverse.y;
    return vec3(x, y, (n.z - cell.c.x * x - cell.c.y * y) * cell.inverse.z);
}

// The whole numbers of cell vectors by which x lies outside the brick ax by cz around the origin.
DEVICE Vec3 cell_image(Cell cell, Vec3 x)
{
    const float along_c = rintf(x.z * cell.inverse.z);
    const float along_b = rintf((x.y - along_c * cell.c.y) * cell.inverse.y);
    return vec3(rintf((x.x - along_c * cell.c.x - along_b * cell.b.x) * cell.inverse.x), along_b, along_c);
}

// The shortest image of p - q, if that is under half of ax, by and cz.
DEVICE Vec3 cell_difference(Cell cell, Vec3 p, Vec3 q)
{
    const Vec3 d = vec_sub(p, q);
    return vec_sub(d, cell_vector(cell, cell_image(cell, d)));
}
