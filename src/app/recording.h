// The files that grow as a run goes, and its checkpoints. Their frames go to the disk beside the steps, through a
// thread of each rank.
#pragma once

#include "app/continuation.h"
#include "app/output_file.h"

// Leaves in `options` only the paths of the files that this run writes, as the group's first rank has them. Collective.
bool recording_choose_files(Options *options, const System *system, const Comm *ranks, Error *error);

// Makes the input ask for no frames, and lists what it did ask for as not applied.
void recording_decline(System *system);

typedef struct Recording Recording;

// On the first rank, opens the files that have a name.
bool recording_open_files(OutputFile files[OUTPUT_COUNT], Error *error);

// Has the simulation record into those files. Gives NULL on a rank without a domain, or if there are none. This and
// the next calls are collective over the domain ranks, and those take NULL.
Recording *recording_begin(const Options *options, const System *system, const Continuation *continuation,
                           OutputFile files[OUTPUT_COUNT], Simulation *simulation);

// After the last step: waits until all frames are on the disk, and says what they have cost.
void recording_flush(Recording *recording, OutputCost *cost);

// Writes the last checkpoint, if the run has a `result` and is to have one, and closes the files. It may fail on the
// first rank alone.
bool recording_end(Recording *recording, const RunResult *result, Error *error);
