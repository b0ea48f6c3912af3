// What a run hands to its files as it goes. Every domain rank makes each call at the same point of the run, so a call
// may be collective over them. Their time has a row of its own in the timings.
#pragma once

#include "core/energies.h"
#include "io/frames/frame.h"

typedef struct {
    bool stop; // because a file cannot be written
    bool checkpoint;
} RecorderWishes;

typedef struct {
    void *context;
    // At every step that has energies.
    void (*energies)(void *context, const Energies *energies, bool last);
    // At every step that a trajectory has, with the vectors that are due.
    void (*atoms)(void *context, const Frame *frame);
    // Before every search. What any rank wishes holds for all.
    RecorderWishes (*search)(void *context);
    // After a search for which one was wished, and before anything of that step.
    void (*checkpoint)(void *context, int64_t step);
} Recorder;
