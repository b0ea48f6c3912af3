// Whether ranks were asked to do the same. A launcher can give each its own command line and environment, and nodes can
// hold different files under one name. Ranks that differ would hang, or report a run that nobody asked for.
// Each call is collective over the job, and its error names the ranks that differ and what they differ in.
#pragma once

#include "app/options.h"

// The release, the command and the flags that form the members. Call it before anything that depends on them.
bool agree_on_command(const Options *options, const Comm *job, Error *error);

// The other flags, and the variables that choose kernels, within each `group` of the job's ranks.
bool agree_on_flags(const Options *options, const Comm *group, const Comm *job, Error *error);

// Whether this rank reads the input, whose `path` is NULL for a built-in case. The group's first rank does, and so does
// any that names another file than that one. Collective over the group.
bool agree_who_reads(const char *path, const Comm *group);

// The bytes of the input file. `system` is NULL on a rank that has not read it.
bool agree_on_input(const System *system, const Comm *group, const Comm *job, Error *error);
