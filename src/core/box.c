#include "core/box.h"

#include <math.h>

double box_volume(const Box *box)
{
    return box->vector[0][0] * box->vector[1][1] * box->vector[2][2];
}

double box_height(const Box *box, int axis)
{
    // The height is the inverse length of the gradient of that axis's fraction.
    double gradient_squared = 0;
    for (int d = 0; d < 3; d++) {
        double unit[3] = {d == 0, d == 1, d == 2}, fraction[3];
        box_to_fractions(box, unit, fraction);
        gradient_squared += fraction[axis] * fraction[axis];
    }
    return 1 / sqrt(gradient_squared);
}

double box_largest_radius(const Box *box)
{
    // In a reduced cell the shortest lattice vector has coefficients of at most 1; 2 allows for a skewed one.
    double shortest = INFINITY;
    for (int n = 0; n < 125 / 2; n++) {
        const int a = n % 5 - 2, b = n / 5 % 5 - 2, c = n / 25 - 2;
        double x[3];
        box_from_fractions(box, (double[]){a, b, c}, x);
        shortest = fmin(shortest, sqrt(x[0] * x[0] + x[1] * x[1] + x[2] * x[2]));
    }
    return shortest / 2;
}

void box_to_fractions(const Box *box, const double x[3], double fraction[3])
{
    const double(*v)[3] = box->vector;
    fraction[2] = x[2] / v[2][2];
    fraction[1] = (x[1] - fraction[2] * v[2][1]) / v[1][1];
    fraction[0] = (x[0] - fraction[2] * v[2][0] - fraction[1] * v[1][0]) / v[0][0];
}

void box_from_fractions(const Box *box, const double fraction[3], double x[3])
{
    for (int d = 0; d < 3; d++)
        x[d] = fraction[0] * box->vector[0][d] + fraction[1] * box->vector[1][d] + fraction[2] * box->vector[2][d];
}

void box_nearest_image(const Box *box, double difference[3])
{
    for (int axis = 2; axis >= 0; axis--) {
        const double cells = rint(difference[axis] / box->vector[axis][axis]);
        for (int d = 0; d <= axis; d++)
            difference[d] -= cells * box->vector[axis][d];
    }
}

double box_distance(const Box *box, const double a[3], const double b[3])
{
    double s[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    box_nearest_image(box, s);
    return sqrt(s[0] * s[0] + s[1] * s[1] + s[2] * s[2]);
}
