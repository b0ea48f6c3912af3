// A run's place in a chain of jobs: the checkpoint that it continues from, and the files that it appends to.
#pragma once

#include "app/options.h"
#include "io/frames/checkpoint.h"

// Starts as zeros.
typedef struct {
    bool found; // a checkpoint, which the first rank then has open
    int descriptor;
    Checkpoint checkpoint;
    int part, named_part; // of this run, as in a Checkpoint
} Continuation;

// The outputs that a checkpoint marks.
extern const Output marked_outputs[MARKS];

// Reads the checkpoint that -cpi names, if there is one, and makes the system and the options go on from it. Gives the
// outputs their final names, and says which of them continue earlier files. Changes no file. Collective, but it may
// fail on the first rank alone.
bool continuation_prepare(Continuation *continuation, Options *options, System *system, const Comm *ranks,
                          Error *error);

// Gives a new simulation the checkpoint's atoms. Collective over the domain ranks, and fails on them alone.
bool continuation_load(const Continuation *continuation, const Options *options, const System *system,
                       Simulation *simulation, Error *error);

// A line that says where the run starts, if -cpi was given. Returns whether it was.
bool continuation_print(FILE *file, const Continuation *continuation, const Options *options);

// A new checkpoint of this run, with all that does not change as it goes.
Checkpoint continuation_describe(const Continuation *continuation, const System *system);

void continuation_clear(Continuation *continuation);
