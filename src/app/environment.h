// GROMACS's environment variables. Those that take no value count if they are set, to any value.
#pragma once

#include <stdio.h>

#include "app/options.h"

// Adds their choices to those of the flags.
bool environment_apply(Options *options, Error *error);

// A new array of the names of those that are set and choose the form of the pair kernel.
json_t *environment_kernel_variables(void);

// A new array of the names of all GMX_* variables that are set, but that this run does not follow.
json_t *environment_not_applied(const Options *options, const RunSetup *setup, const Settings *settings);

// A line for each that is set in an old spelling. Returns whether there was any.
bool environment_print_notes(FILE *file);
