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

// Whether no domain's side is more than four times the shortest that splitting has made.
bool layout_is_compact(const Box *box, const int domains[3]);

// Steps through the grids of `count` cells, from those most split along x. Start with zeros. False after the last.
bool layout_next_grid(int count, int grid[3]);

// Whether some grid of that many domains allows the reach, and is compact if that is asked.
bool layout_exists(const Box *box, int count, double reach, bool compact);

int layout_count(const int domains[3]);
void layout_place(const int domains[3], int rank, int place[3]);
// Places outside the grid wrap around.
int layout_rank(const int domains[3], const int place[3]);
