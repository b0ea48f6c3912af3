// Which rank does what, on which device, with how many threads.
#pragma once

#include "md/simulation.h"

// Fills `places` for every rank. Ranks with domains come first. Collective; opens no device.
bool placement_choose(const RunOptions *options, const Comm *world, bool has_mesh, RankPlace *places, Error *error);

// Opens the device of this rank's place.
Device *placement_open(const RankPlace *place, const RunOptions *options, Error *error);
