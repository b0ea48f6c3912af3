// The progress line: how far the run has come, and how long it has left. Times are seconds on any one clock.
#pragma once

#include <stdint.h>
#include <stdio.h>

typedef enum {
    PROGRESS_NONE,
    PROGRESS_IN_PLACE, // one line, rewritten twice a second
    PROGRESS_LINES     // for a batch log: after half a minute, then ever more rarely, down to one an hour
} ProgressStyle;

typedef struct {
    FILE *file;
    ProgressStyle style;
    int64_t steps;
    double time_limit, start, due;
    int interval;  // if it is set, progress is due every so many steps, whatever the time
    int64_t shown; // the steps that were last shown
    int width;     // of the text that stands on the unfinished line
} Progress;

// The run ends after `steps` unless that is negative, or after `time_limit` if that is positive.
Progress progress_begin(FILE *file, ProgressStyle style, int64_t steps, double time_limit, double now);
void progress_update(Progress *progress, int64_t steps_done, double now);
// Wipes a line that was written in place.
void progress_end(Progress *progress);
