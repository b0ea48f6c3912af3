// The timed window of a run, and all that is measured over it. Steps are counted from the run's first.
#pragma once

#include "md/rank.h"
#include "node/meters.h"

typedef struct {
    Simulation *simulation;
    Meters *meters;
    double start_time;
    int64_t first_step;
    size_t device_bytes;

    double search_time; // when the latest search began; 0 if that was before the window
    int64_t search_step;
    int samples;
    double *step_seconds;
} Window;

// The seconds after which a run stops: 99% of -maxh, to leave time for the output.
double window_time_limit(const RunOptions *options);

// Warm-up ends after the first of these two, unless lists or PME tuning put it off. Either may be infinite.
double window_warm_up_seconds(const RunOptions *options);
double window_warm_up_steps(const Simulation *simulation);

// Of the rest, all but window_note_search and window_free are collective over the working ranks.
Window window_create(Simulation *simulation);
void window_free(Window *window);

// Starts it, or starts it anew, with every device idle.
void window_open(Window *window, int64_t step);

// Call it as a search begins, when the device is idle anyway.
void window_note_search(Window *window, int64_t step);

// After the last step, which is an energy step, so that all devices are idle and all ranks have just met.
void window_close(Window *window, RunResult *result);
