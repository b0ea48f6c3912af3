// The processor cores of a node, and how its ranks share them.
#pragma once

#include "comm/comm.h"

// How many cores this rank can keep busy, at least 1. Each core of its binding is split evenly between the ranks that
// are bound to it and `work`. Collective over `node`, whose ranks share memory.
int cores_share(const Comm *node, bool works);
