// A box of points of a periodic grid. It may cross the grid's end, but is no longer than the grid. An array of it
// has z running fastest, and no padding.
#pragma once

#include "core/kernels/vector.h"

typedef struct {
    int corner[3], extent[3];
} MeshBox;

DEVICE int mesh_box_points(MeshBox box)
{
    return box.extent[0] * box.extent[1] * box.extent[2];
}
