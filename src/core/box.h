// The periodic cell on the host, in double precision.
#pragma once

// Rows are the cell vectors a = (ax, 0, 0), b = (bx, by, 0) and c = (cx, cy, cz).
typedef struct {
    double vector[3][3];
} Box;

double box_volume(const Box *box);

// The distance between the two faces that cell vector `axis` joins.
double box_height(const Box *box, int axis);

// The largest radius within which an atom meets at most one image of another.
double box_largest_radius(const Box *box);

// Convert between a position and its coefficients along a, b and c. The two arrays must differ.
void box_to_fractions(const Box *box, const double x[3], double fraction[3]);
void box_from_fractions(const Box *box, const double fraction[3], double x[3]);

// Replaces a difference of positions by its shortest image, if that is under half of ax, by and cz.
void box_nearest_image(const Box *box, double difference[3]);
// The length of that image of a - b.
double box_distance(const Box *box, const double a[3], const double b[3]);
