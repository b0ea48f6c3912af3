#include "app/agreement.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "app/environment.h"
#include "app/flags.h"
#include "core/memory.h"
#include "io/sha256.h"
#include "output/provenance.h"
#include "output/values.h"

typedef struct {
    int rank; // in the job
    bool differs;
} Answer;

// As "ranks 1, 4-7 differ". A long list ends with the count of the rest.
static json_t *name_ranks(const Answer *answers, int count)
{
    enum { MOST_RANGES = 16 };
    json_t *text = json_string("");
    int total = 0, named = 0, ranges = 0;
    for (int first = 0; first < count; first++) {
        if (!answers[first].differs)
            continue;
        int last = first;
        while (last + 1 < count && answers[last + 1].differs)
            last++;
        total += last - first + 1;
        if (ranges++ < MOST_RANGES) {
            text = value_join(text, ", ",
                              value_format(last > first ? "%d-%d" : "%d", answers[first].rank, answers[last].rank));
            named = total;
        }
        first = last;
    }
    if (named < total)
        text = value_join(text, " and ", value_format("%d more", total - named));
    return value_join(value_join(json_string(total > 1 ? "ranks" : "rank"), " ", text), " ",
                      json_string(total > 1 ? "differ" : "differs"));
}

// Collective over the group.
static bool none_differs(bool differs, const char *what, const Comm *group, const Comm *job, Error *error)
{
    double differing = differs;
    comm_sum(group, &differing, 1);
    if (differing == 0)
        return true;
    Answer *answers = NEW(Answer, comm_size(group));
    comm_share(group, &(Answer){comm_rank(job), differs}, answers, sizeof *answers);
    json_t *ranks = name_ranks(answers, comm_size(group));
    error_set(error, STATUS_BAD_INPUT, "%s from rank %d in %s", json_string_value(ranks), answers->rank, what);
    json_decref(ranks);
    free(answers);
    return false;
}

// Than on the group's first rank.
static bool are_other_bytes(const void *bytes, size_t size, const Comm *group)
{
    char own[65], first[sizeof own];
    sha256_text(bytes, size, own);
    comm_broadcast(group, 0, memcpy(first, own, sizeof own), sizeof first);
    return strcmp(own, first) != 0;
}

// Takes over the array.
static bool are_other_texts(json_t *array, const Comm *group)
{
    json_t *text = value_list(array, "\n");
    const bool other = are_other_bytes(json_string_value(text), json_string_length(text), group);
    json_decref(text);
    return other;
}

// Values count, and not their spelling: a flag that states its default is the same as none.
static bool has_other_value(const CommandFlag *flag, const Options *options, const Comm *group)
{
    const void *field = (const char *)options + flag->field;
    if (flag->agreement == AGREE_FIRST) {
        const bool given = flag_typed(options, flag).count > 0;
        return are_other_bytes(&given, sizeof given, group) && given;
    }
    const Words *words = field;
    switch (flag->kind) {
    case FLAG_NAME:
    case FLAG_TEXT:
        return are_other_texts(value_texts(field, *(const char *const *)field != NULL), group);
    case FLAG_CHANGE:
        return are_other_texts(value_texts(options->changes.text, options->changes.count), group);
    case FLAG_WORDS:
        return are_other_texts(value_texts((const char *const *)words->word, words->count), group);
    default:
        return are_other_bytes(field, flag->size, group);
    }
}

static bool same_flags(const Options *options, Agreement agreement, const Comm *group, const Comm *job, Error *error)
{
    for (const CommandFlag *flag = flags; flag->name; flag++) {
        char what[64];
        snprintf(what, sizeof what, "the flag -%s", flag->name);
        if (flag->agreement == agreement &&
            !none_differs(has_other_value(flag, options, group), what, group, job, error))
            return false;
    }
    return true;
}

bool agree_on_command(const Options *options, const Comm *job, Error *error)
{
    return none_differs(are_other_bytes(build_source, strlen(build_source), job),
                        "the release of Halyard, or its source", job, job, error) &&
           none_differs(are_other_bytes(&options->command, sizeof options->command, job), "the command", job, job,
                        error) &&
           same_flags(options, AGREE_JOB, job, job, error);
}

bool agree_on_flags(const Options *options, const Comm *group, const Comm *job, Error *error)
{
    const bool differ = are_other_texts(environment_kernel_variables(), group);
    const bool ok = none_differs(differ, "the variables that choose kernels (GMX_GPU_NB_*)", group, job, error) &&
                    same_flags(options, AGREE_RUN, group, job, error) &&
                    same_flags(options, AGREE_FIRST, group, job, error);
    return comm_agree(job, ok, error);
}

bool agree_who_reads(const char *path, const Comm *group)
{
    char folder[PATH_MAX] = "";
    const bool known = !path || *path == '/' || getcwd(folder, sizeof folder);
    const bool other = are_other_texts(value_texts((const char *[]){folder, path}, path ? 2 : 0), group);
    return comm_rank(group) == 0 || other || !known;
}

bool agree_on_input(const System *system, const Comm *group, const Comm *job, Error *error)
{
    const char *hash = system ? system->sha256 : "";
    const bool differs = are_other_bytes(hash, strlen(hash), group) && system;
    return comm_agree(job, none_differs(differs, "the bytes of the input file", group, job, error), error);
}
