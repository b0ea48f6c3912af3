// Which rank gets which position of plan/division.h. The positions are put in a sequence in which neighbours in space
// are close together, and each PME rank follows its domains. The nodes take that sequence in turn, so a node's domains
// form a block. Inside a node the domains come first, and so on a single node a rank's position is its number.
#pragma once

#include "core/box.h"
#include "plan/division.h"

// Sets each position's place in the sequence.
void order_sequence(const Division *division, const Box *box, int ranks_per_node, int *place_of_position);

// Sets each rank's position. A node is known by its lowest rank, and the ranks may be dealt to the nodes in any way.
void order_ranks(const Division *division, const Box *box, int ranks_per_node, const int *node_of_rank,
                 int *position_of_rank);
