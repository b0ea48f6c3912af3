// Writes a run's checkpoints beside its steps. A checkpoint goes into a draft, and takes the file's name only when its
// atoms, and all frames that came before it, are on the disk on every rank. So the name always holds a whole
// checkpoint, and the other files are never shorter than that says.
//
// All calls but the queries are collective over the domain ranks.
#pragma once

#include "app/options.h"
#include "app/output_file.h"
#include "io/frames/checkpoint.h"

typedef struct Checkpoints Checkpoints;

// `series` are the files of frames by their marks, each NULL if there is none. They and `disk` must outlive it.
Checkpoints *checkpoints_create(const Comm *comm, const System *system, const char *name,
                                OutputFile files[OUTPUT_COUNT], SharedFile *const series[MARK_LOG], Worker *disk);
// After checkpoints_advance has waited. Fails if a checkpoint could not be written, perhaps on the first rank alone.
bool checkpoints_destroy(Checkpoints *checkpoints, Error *error);

bool checkpoints_are_idle(const Checkpoints *checkpoints);
bool checkpoints_have_failed(const Checkpoints *checkpoints); // the same on all ranks
// The bytes and writers of those that were begun.
void checkpoints_add_cost(const Checkpoints *checkpoints, OutputCost *cost);

// While they are idle. Takes the checkpoint over. Its marks have their lengths, and all frames up to them are placed.
void checkpoints_begin(Checkpoints *checkpoints, Checkpoint checkpoint, const Frame *frame);

// Takes a checkpoint as far as the ranks' threads have come, or with `wait` to its end.
void checkpoints_advance(Checkpoints *checkpoints, bool wait);
