// The parts of md.log that tell where the ranks run and how they talk.
#pragma once

#include <stdio.h>

#include "md/overlap.h"
#include "md/placement.h"

// The table, with what log_place_warnings writes below it.
void log_places(FILE *file, const RankPlace *places, int ranks);
// A line for each kind of trouble, however many ranks have it.
void log_place_warnings(FILE *file, const RankPlace *places, int ranks);

// Writes nothing for a single rank.
void log_transports(FILE *file, const TransportSummary *transports);
// After a run, if it was refused shared memory that it had at the start.
void log_lost_sharing(FILE *file, const TransportSummary *transports);

void log_overlap(FILE *file, const Overlap *overlap);
