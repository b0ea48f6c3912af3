#include "app/members.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"

static bool join_ensemble(JobMember *member, const Words *folders, Error *error)
{
    const int ranks = comm_size(member->job);
    if (ranks % folders->count != 0)
        return error_set(error, STATUS_BAD_INPUT,
                         "-multidir names %d folders, so it needs a multiple of %d ranks, not %d", folders->count,
                         folders->count, ranks);
    member->count = folders->count;
    member->index = comm_rank(member->job) / (ranks / folders->count);
    member->ranks = comm_split(member->job, member->index);
    snprintf(member->name, sizeof member->name, "%s", folders->word[member->index]);
    return chdir(folders->word[member->index]) == 0 ||
           error_set(error, STATUS_BAD_INPUT, "cannot enter the folder: %s", strerror(errno));
}

static void join_screening(JobMember *member, bool per_node)
{
    member->ranks = per_node ? comm_node(member->job) : comm_split(member->job, comm_rank(member->job));
    Comm *firsts = comm_subset(member->job, comm_rank(member->ranks) == 0);
    int place[2] = {comm_rank(firsts), comm_size(firsts)};
    comm_destroy(firsts);
    comm_broadcast(member->ranks, 0, place, sizeof place);
    member->index = place[0];
    member->count = place[1];
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    snprintf(member->name, sizeof member->name, per_node ? "%s" : "%s rank %d", host, member->index);
}

bool member_join(JobMember *member, const Options *options, const Comm *job, Error *error)
{
    *member = (JobMember){.job = job, .count = 1};
    if (options->folders.count > 0)
        return join_ensemble(member, &options->folders, error);
    if (options->command == COMMAND_SCREEN)
        join_screening(member, options->screened == SCREEN_NODES);
    else
        member->ranks = comm_split(job, 0);
    return true;
}

bool members_agree(const JobMember *member, bool ok, Error *error)
{
    if (!ok && *member->name) {
        const Error cause = *error;
        error_set(error, cause.status, "%s: %s", member->name, cause.message);
    }
    comm_rest(member->job); // a member that is early must not take processor time from the others
    return comm_agree(member->job, ok, error);
}

json_t *members_gather(const JobMember *member, const json_t *item)
{
    const int ranks = comm_size(member->job);
    char *text = item ? json_dumps(item, JSON_COMPACT) : NULL;
    int *bytes = NEW(int, ranks);
    bytes[0] = text ? (int)strlen(text) : 0;
    comm_rest(member->job);
    char *texts = comm_deliver(member->job, text ? text : "", 1, bytes);

    json_t *items = json_array();
    const char *next = texts;
    for (int r = 0; r < ranks; next += bytes[r++])
        if (bytes[r] > 0)
            json_array_append_new(items, json_loadb(next, bytes[r], 0, NULL));
    free(texts);
    free(bytes);
    free(text);
    return items;
}
