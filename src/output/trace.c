#include "output/trace.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

enum { MAX_TRACKS = 16 };

// One by one, so that a large job's events are never in memory together.
static void write_event(FILE *file, json_t *event, bool first)
{
    fputs(first ? "\n" : ",\n", file);
    json_dumpf(event, file, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
}

static json_t *naming(const char *what, int rank, int thread, json_t *name)
{
    return json_pack("{ss ss si si s{so?}}", "name", what, "ph", "M", "pid", rank + 1, "tid", thread, "args", "name",
                     name);
}

// Viewers take process 0 for the kernel, and want threads to be numbered across processes.
static void write_rank(FILE *file, int rank, const Span *spans, int count)
{
    const char *tracks[MAX_TRACKS] = {"host"};
    const int first_thread = (rank + 1) * MAX_TRACKS;
    write_event(file, naming("thread_name", rank, first_thread, json_string(tracks[0])), false);
    for (const Span *span = spans; span < spans + count; span++) {
        int track = 0;
        while (track < MAX_TRACKS - 1 && tracks[track] && strcmp(tracks[track], span->track) != 0)
            track++;
        if (!tracks[track])
            write_event(file, naming("thread_name", rank, first_thread + track, json_string(span->track)), false);
        tracks[track] = span->track;
        // In whole nanoseconds, or rounding would make neighbours overlap.
        const double begin = round(1e9 * span->begin), end = round(1e9 * span->end);
        write_event(file,
                    json_pack("{ss ss si si sf sf}", "name", span->name, "ph", "X", "pid", rank + 1, "tid",
                              first_thread + track, "ts", begin / 1000, "dur", (end - begin) / 1000),
                    false);
    }
}

void trace_write(FILE *file, const Timeline *timeline, const RankPlace *places)
{
    fputs("{\"traceEvents\":[", file);
    const Span *spans = timeline->spans;
    for (int r = 0; r < timeline->ranks; spans += timeline->counts[r++]) {
        json_t *name =
            json_sprintf("Rank %d (%s) on %s", r, places[r].role == ROLE_MESH ? "PME" : "domain", places[r].host);
        write_event(file, naming("process_name", r, 0, name), r == 0);
        write_rank(file, r, spans, timeline->counts[r]);
    }
    fputs("\n]}\n", file);
}
