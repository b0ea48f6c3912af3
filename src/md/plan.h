// Chooses the pair lists' radii and lifetimes, and the grid of domains.
#pragma once

#include "md/simulation.h"

// Fills the rest of a plan whose ranks and places are set. The outcome is the same on every rank.
bool plan_complete(RunPlan *plan, const System *system, const RunOptions *options, Error *error);

// Fails if the ranks that share this rank's device, which has `memory` bytes, would not fit on it.
bool plan_check_memory(const RunPlan *plan, int rank, size_t memory, Error *error);
