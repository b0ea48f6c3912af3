// The domains with which one swaps atoms at a search: those of a box around it. The box has the same shape for all, so
// each knows who will write to it, and none needs a table over all ranks.
#pragma once

#include "comm/comm.h"

// Entry n of `to` is the domain that lies some step from this one, and entry n of `from` the one that lies the same
// step the other way. The domain itself is left out, and no other comes twice.
typedef struct {
    int domains[3], first[3], span[3]; // the steps run from `first`
    int own;                           // the place in the box of the step that leads nowhere
    CommPartners to, from;
} Neighbours;

// Those up to `below` and `above` domains away from `place` along each axis. No items are counted yet.
Neighbours neighbours_create(const int domains[3], const int place[3], const int below[3], const int above[3]);
void neighbours_free(Neighbours *neighbours);

// The entry for a step, which may also go the other way round the cell.
int neighbours_find(const Neighbours *neighbours, const int step[3]);
// How many domains to[entry] lies below this one along each axis, going round the cell if need be.
void neighbours_depth(const Neighbours *neighbours, int entry, int depth[3]);
