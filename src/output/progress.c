#include "output/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>

// How long to wait for the next line.
static double pause_after(ProgressStyle style, double elapsed)
{
    return style == PROGRESS_IN_PLACE ? 0.5 : fmin(fmax(elapsed, 30), 3600);
}

Progress progress_begin(FILE *file, ProgressStyle style, int64_t steps, double time_limit, double now)
{
    return (Progress){.file = file,
                      .style = style,
                      .steps = steps,
                      .time_limit = time_limit,
                      .start = now,
                      .due = now + pause_after(style, 0)};
}

static void format_duration(char *text, size_t size, double seconds)
{
    const double whole = round(seconds), minutes = floor(whole / 60);
    if (whole < 60)
        snprintf(text, size, "%.0f s", whole);
    else if (minutes < 60)
        snprintf(text, size, "%.0f min %.0f s", minutes, fmod(whole, 60));
    else
        snprintf(text, size, "%.0f h %.0f min", floor(minutes / 60), fmod(minutes, 60));
}

void progress_update(Progress *progress, int64_t steps_done, double now)
{
    const int interval = progress->interval;
    const bool due = interval > 0 ? steps_done / interval > progress->shown / interval : now >= progress->due;
    if (progress->style == PROGRESS_NONE || !due || steps_done == 0)
        return;
    progress->shown = steps_done;
    const double elapsed = now - progress->start;
    progress->due = now + pause_after(progress->style, elapsed);

    double left = progress->time_limit > 0 ? fmax(progress->time_limit - elapsed, 0) : INFINITY;
    char goal[48] = "", duration[48], line[160];
    if (progress->steps > 0) {
        left = fmin(left, elapsed * (double)(progress->steps - steps_done) / (double)steps_done);
        snprintf(goal, sizeof goal, " of %" PRId64 " (%.0f%%)", progress->steps,
                 floor(100 * (double)steps_done / (double)progress->steps));
    }
    format_duration(duration, sizeof duration, isfinite(left) ? left : elapsed);
    const int width = snprintf(line, sizeof line, "step %" PRId64 "%s, %s %s", steps_done, goal, duration,
                               isfinite(left) ? "left" : "so far, until stopped");

    if (progress->style == PROGRESS_LINES) {
        fprintf(progress->file, "%s\n", line);
    } else {
        fprintf(progress->file, "\r%-*s", progress->width, line);
        progress->width = width;
    }
    fflush(progress->file);
}

void progress_end(Progress *progress)
{
    if (progress->width > 0)
        fprintf(progress->file, "\r%*s\r", progress->width, "");
    progress->width = 0;
}
