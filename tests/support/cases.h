// A built-in case with its own settings.
#pragma once

#include "io/input.h"

static inline System *input_read_case(const char *name, Error *error)
{
    return input_read_changed_case(name, NULL, error);
}
