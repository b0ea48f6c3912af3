#include "report/baseline.h"

#include <string.h>

#define OBJECT(...) json_array_append_new(found, value_format(__VA_ARGS__))

static bool both_have(const char *a, const char *b)
{
    return *a && *b;
}

static void compare_sources(const Result *result, const Result *baseline, json_t *found)
{
    if (both_have(result->source, baseline->source)) {
        if (strcmp(result->source, baseline->source) != 0)
            OBJECT("its source is %.12s, and the baseline's is %.12s", result->source, baseline->source);
    } else if (both_have(result->commit, baseline->commit) && strcmp(result->commit, baseline->commit) != 0) {
        OBJECT("its commit is %s, and the baseline's is %s", result->commit, baseline->commit);
    } else if (*result->source || *baseline->source || strcmp(result->version, baseline->version) != 0) {
        OBJECT("it is of another release than the baseline");
    }
}

json_t *baseline_objections(const Result *result, const Result *baseline)
{
    json_t *found = json_array();
    compare_sources(result, baseline, found);
    if (result->nodes > baseline->nodes)
        OBJECT("it used %d nodes, and the baseline %d", result->nodes, baseline->nodes);
    else if (result->gpus > baseline->gpus)
        OBJECT("it used %d GPU(s), and the baseline %d", result->gpus, baseline->gpus);
    else if (result->gpus == 0 && result->threads > baseline->threads)
        OBJECT("it used %d threads, and the baseline %d", result->threads, baseline->threads);
    // With the same flags, a slower run has fewer steps or a faster one fewer seconds, but never both.
    if (result->timed_steps < baseline->timed_steps / 2 && result->timed_seconds < baseline->timed_seconds / 2)
        OBJECT("it timed only %.0f steps in %.3g s, and the baseline %.0f in %.3g s", result->timed_steps,
               result->timed_seconds, baseline->timed_steps, baseline->timed_seconds);
    return value_list(found, "; ");
}

json_t *baseline_checks_not_made(const Report *report)
{
    int lacking = 0;
    for (int n = 0; n < report->count; n++)
        lacking += !*report->results[n].source;
    if (lacking == 0)
        return json_string("");
    return value_format("Checks not made, because %d of %d results lack the fields: the checksum, and the hash of the "
                        "source. Commits were compared where there are any.",
                        lacking, report->count);
}
