#include "nbnxm/shifts.h"

int shifts_in_range(const Box *box, Vec3 extent, double radius, int split_axes, Float4 shifts[SHIFTS])
{
    const double size[3] = {extent.x, extent.y, extent.z};
    int most[3] = {0};
    for (int d = 2; d >= 0; d--) {
        double span = size[d] + radius;
        for (int above = d + 1; above < 3; above++)
            span += most[above] * fabs(box->vector[above][d]);
        most[d] = split_axes >> d & 1 ? 0 : (int)(span / box->vector[d][d]);
    }
    int count = 0;
    for (int c = -most[2]; c <= most[2]; c++)
        for (int b = -most[1]; b <= most[1]; b++)
            for (int a = -most[0]; a <= most[0]; a++) {
                double shift[3], apart_squared = 0;
                box_from_fractions(box, (double[]){a, b, c}, shift);
                for (int d = 0; d < 3; d++)
                    apart_squared += pow(fmax(0, fabs(shift[d]) - size[d]), 2);
                if (apart_squared >= radius * radius)
                    continue;
                if (count == NO_SHIFT)
                    error_abort("the cell is so skewed that the pair search needs more than %d periodic images",
                                NO_SHIFT);
                shifts[count++] = (Float4){(float)shift[0], (float)shift[1], (float)shift[2], 0};
            }
    for (int n = count; n < SHIFTS; n++)
        shifts[n] = (Float4){-FAR_AWAY, -FAR_AWAY, -FAR_AWAY, 0};
    return count;
}
