// A job's ranks form members, each of which makes a run of its own: one for each folder of -multidir, for each rank or
// node of a screening, or else just one. All calls are collective over the job.
#pragma once

#include "app/options.h"
#include "output/values.h"

typedef struct {
    const Comm *job;
    Comm *ranks; // of this member
    int index, count;
    char name[PATH_MAX]; // its folder, or its place; empty in a plain run
} JobMember;

// Also enters the member's folder. The caller destroys `ranks` even if that fails, which it may do on some ranks only.
bool member_join(JobMember *member, const Options *options, const Comm *job, Error *error);

// Like comm_agree over the job, with the name of the member that failed in the message.
bool members_agree(const JobMember *member, bool ok, Error *error);

// The first rank of each member gives an array or an object, and the other ranks NULL. Rank 0 of the job gets an array
// of them in the members' order, and the other ranks an empty one.
json_t *members_gather(const JobMember *member, const json_t *item);
