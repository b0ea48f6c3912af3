// The transforms of a plane that is too large for local memory, as two kernels in the place of transform_planes. A
// block takes a *strip* of neighbouring lines: as many as the first radix of the other axis, so that all strips are
// full. Between the two kernels the plane lies in the charges' buffer, which the last kernel clears.
#pragma once

#include "pme/kernels/fused.h"

DEVICE void transform_strips_along_y(Lane lane, const FusedArgs *args, FusedFlavour flavour)
{
    const int size_z = length_of(flavour.z), width = flavour.z.first, strip = block_number(lane);
    const int start = strip / flavour.z.second * length_of(flavour.y) * size_z + strip % flavour.z.second * width;
    const GLOBAL Float2 *twiddles = args->twiddles + length_of(flavour.x);
    Lines y = {flavour.y, width, width, 1, twiddles, 1, (GLOBAL Float2 *)args->mesh.charges + start, size_z, false};
    if (flavour.backward) {
        butterfly_stage(lane, flavour, y, false, true, FROM_MEMORY_CLEARING);
        y.memory = (GLOBAL Float2 *)args->mesh.potential + start;
        butterfly_stage(lane, flavour, y, true, true, TO_MEMORY);
    } else {
        butterfly_stage(lane, flavour, y, true, false, FROM_MEMORY);
        butterfly_stage(lane, flavour, y, false, false, TO_MEMORY);
    }
}
TUNED_KERNEL(transform_strips_along_y, FusedArgs, FusedFlavour, .by_blocks = true)

// A butterfly's lanes have neighbouring rows, which lie far apart in memory. So the rows are copied whole.
DEVICE void copy_rows(Lane lane, FusedFlavour flavour, GLOBAL Float2 *rows)
{
    const int size_z = length_of(flavour.z), points = flavour.y.first * size_z;
    UNROLL
    for (int start = 0; start < points; start += BLOCK_LANES) {
        const int point = start + block_lane(lane);
        LOCAL Float2 *held = (LOCAL Float2 *)lane.scratch + point / size_z * fused_row_pitch(flavour) + point % size_z;
        if (point < points && flavour.backward)
            rows[point] = *held;
        else if (point < points)
            *held = rows[point];
    }
}

DEVICE void transform_strips_along_z(Lane lane, const FusedArgs *args, FusedFlavour flavour)
{
    const int size_y = length_of(flavour.y), size_z = length_of(flavour.z), strip = block_number(lane);
    const int plane = strip / flavour.y.second * size_y * size_z, row = strip % flavour.y.second * flavour.y.first;
    const GLOBAL Float2 *twiddles = args->twiddles + length_of(flavour.x) + size_y;
    GLOBAL Float2 *rows = (GLOBAL Float2 *)args->mesh.charges + plane + row * size_z;
    GLOBAL Float2 *spectrum = (GLOBAL Float2 *)args->mesh.potential + plane + row;
    const Lines z = {flavour.z, flavour.y.first, 1, fused_row_pitch(flavour), twiddles, 2, spectrum, size_y, false};
    if (flavour.backward) {
        butterfly_stage(lane, flavour, z, false, true, FROM_MEMORY);
        butterfly_stage(lane, flavour, z, true, true, IN_PLACE);
        copy_rows(lane, flavour, rows);
    } else {
        copy_rows(lane, flavour, rows);
        block_sync(lane);
        butterfly_stage(lane, flavour, z, true, false, IN_PLACE);
        butterfly_stage(lane, flavour, z, false, false, TO_MEMORY);
    }
}
TUNED_KERNEL(transform_strips_along_z, FusedArgs, FusedFlavour, .by_blocks = true)
