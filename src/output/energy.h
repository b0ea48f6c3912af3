// The joules of the timed window, and what each figure covers.
#pragma once

#include <stdio.h>

#include "md/result.h"
#include "output/values.h"

void log_energy_use(FILE *file, const System *system, const RunResult *result);

// The result file's field `energy`.
json_t *record_energy(const System *system, const RunResult *result);
