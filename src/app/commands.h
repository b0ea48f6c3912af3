// The commands. Each is collective, and gives every rank the same outcome. Only rank 0 prints or writes files,
// or under -multidir the first rank of each member.
#pragma once

#include "app/options.h"

bool command_run(const Options *options, const Comm *world, Error *error); // mdrun, forces and screen
bool command_devices(const Options *options, const Comm *world, Error *error);

// These need no MPI. The help is for all commands if there is none.
void command_help(Command command, bool hidden);
bool command_plan(const Options *options, Error *error);
bool command_report(const Options *options, Error *error);
bool command_tender(const Options *options, Error *error); // runs and score
