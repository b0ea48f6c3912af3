// The grid of domains: parallelepipeds, numbered with z running fastest. They start out equal; dd/faces.h moves them.
#pragma once

#include <stdbool.h>

#include "core/system.h"

// `reach` below is how far apart the leaders of two groups that interact can be: the halo's radius plus this margin,
// which is twice the radius of a constraint group.
double layout_margin(const System *system);

// The largest reach that the grid allows. A halo may span several domains, but not come round to its own, because a
// rank holds one copy of an atom at most.
double layout_largest_reach(const Box *box, const int domains[3]);

// The volume of a domain and its halo, in domains.
double layout_relative_volume(const Box *box, const int domains[3], double reach);

// The grid of `ranks` domains with the smallest halo. False if none allows the reach.
bool layout_choose(const Box *box, int ranks, double reach, int domains[3]);

void layout_place(const int domains[3], int rank, int place[3]);
// Places outside the grid wrap around.
int layout_rank(const int domains[3], const int place[3]);
