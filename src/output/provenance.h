// Where a result comes from: the source and the build, the system's software, and the environment. All of it is that
// of the calling process. Each json_t is a new reference.
#pragma once

#include <stdio.h>

#include "output/values.h"

// From cmake/Build.cmake. The commit is empty in a build from an archive, but the source's SHA-256 never is.
extern const char build_commit[], build_source[], build_flags[];

// One line that names the source.
void provenance_print_source(FILE *file);

// 128 random bits, which tell this run from every other.
json_t *provenance_run_id(void);

// The field `software` of a result.
json_t *provenance_software(void);

// The variables that bear on speed; NULL after the last. No other is ever recorded, because it might hold a secret.
const char *provenance_variable_name(int index);
// The values of those that are set, by name.
json_t *provenance_variables(void);
