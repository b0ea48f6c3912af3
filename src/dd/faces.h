// Where the domains meet. Along each axis the cell is cut by planes that run right through it, so a domain's neighbours
// stay in line with it however the planes move. Positions are fractions of the cell's vectors.
#pragma once

typedef struct {
    int count;    // of domains
    double *face; // count + 1, rising from 0 to 1
} Axis;

// Equal domains. The caller frees `face`.
Axis axis_create(int count);

// The lower face and the centre of a domain. Places outside the grid lie in the cell's periodic images.
double axis_face(const Axis *axis, int place);
double axis_centre(const Axis *axis, int place);

// Moves the faces half way to where each layer of domains would have the same load. `loads` has one entry per layer,
// and `atoms` says where the work is, as a histogram over the whole axis.
void axis_balance(Axis *axis, const double *loads, const double *atoms, int bins);

// Moves the faces towards equal domains until none is wider than `width`, or all are equal.
void axis_limit_width(Axis *axis, double width);
