// GROMACS's environment variables for the form of the pair kernel. Each counts if it is set, to any value.
#pragma once

#include <stdio.h>

#include "core/choices.h"
#include "core/error.h"
#include "output/values.h"

// Adds their choices to those of the flags.
bool environment_choose_kernels(KernelChoices *kernels, Error *error);

// A new array of the names of those that are set.
json_t *environment_variables(void);

// A line for each that is set in an old spelling. Returns whether there was any.
bool environment_print_notes(FILE *file);
