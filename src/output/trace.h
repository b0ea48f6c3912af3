// The file of -trace, in Chrome's JSON trace format: a process for each rank, with a thread for its host and one for
// each stream. The caller learns of a failed write from the file.
#pragma once

#include <stdio.h>

#include "comm/timeline.h"
#include "core/places.h"

void trace_write(FILE *file, const Timeline *timeline, const RankPlace *places);
