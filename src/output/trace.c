#include "output/trace.h"

#include <jansson.h>
#include <math.h>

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

// Viewers take process 0 for the kernel, and want threads to be numbered across processes. `threads` counts them.
static int thread_of(FILE *file, int rank, const char *track, json_t *known, int *threads)
{
    if (!json_object_get(known, track)) {
        json_object_set_new(known, track, json_integer(++*threads));
        write_event(file, naming("thread_name", rank, *threads, json_string(track)), false);
    }
    return (int)json_integer_value(json_object_get(known, track));
}

static void write_rank(FILE *file, int rank, const Span *spans, int count, int *threads)
{
    json_t *known = json_object();
    thread_of(file, rank, "host", known, threads);
    for (const Span *span = spans; span < spans + count; span++) {
        // In whole nanoseconds, or rounding would make neighbours overlap.
        const double begin = round(1e9 * span->begin), end = round(1e9 * span->end);
        write_event(file,
                    json_pack("{ss ss si si sf sf}", "name", span->name, "ph", "X", "pid", rank + 1, "tid",
                              thread_of(file, rank, span->track, known, threads), "ts", begin / 1000, "dur",
                              (end - begin) / 1000),
                    false);
    }
    json_decref(known);
}

void trace_write(FILE *file, const Timeline *timeline, const RankPlace *places)
{
    fputs("{\"traceEvents\":[", file);
    const Span *spans = timeline->spans;
    for (int r = 0, threads = 0; r < timeline->ranks; spans += timeline->counts[r++]) {
        const int rank = timeline->names[r];
        const char *role = places[rank].role == ROLE_MESH ? "PME" : "domain";
        json_t *name = json_sprintf("Rank %d (%s) on %s", rank, role, places[rank].host);
        write_event(file, naming("process_name", rank, 0, name), r == 0);
        write_rank(file, rank, spans, timeline->counts[r], &threads);
    }
    fputs("\n]}\n", file);
}
