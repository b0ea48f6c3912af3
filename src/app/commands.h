// The commands. Each is collective, and gives every rank the same outcome. Only rank 0 prints or writes files.
#pragma once

#include "app/options.h"

bool command_mdrun(const Options *options, const Comm *world, Error *error);
bool command_forces(const Options *options, const Comm *world, Error *error);
bool command_devices(const Options *options, const Comm *world, Error *error);
