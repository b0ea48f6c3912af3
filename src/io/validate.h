// Checks that a system's numbers make sense, so that no later stage meets a NaN, a zero mass or a flat cell.
#pragma once

#include "core/error.h"
#include "core/system.h"

bool validate_system(const System *system, Error *error);

// The part that replication changes: the cell, and the points of the PME grid along each of its vectors.
bool validate_extent(const Box *box, const double mesh[3], Error *error);
