// The constraint groups of a system's molecule types.
#pragma once

#include "core/system.h"
#include "update/kernels/constraints.h"

// Returns a shape per topology atom, for the caller to free, and adds the whole system's groups to `counts`.
// A virtual site is in no group.
GroupShape *groups_describe(const System *system, int64_t counts[GROUP_FORMS]);
