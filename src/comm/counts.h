// Exact sums over the ranks, for offsets in files and for checksums.
#pragma once

#include <stdint.h>

#include "comm/comm.h"

// Sums each of `count` values, modulo 2^64, over the ranks before this one and over all. Collective.
void counts_add_up(const Comm *comm, const uint64_t *own, int count, uint64_t *before, uint64_t *all);
