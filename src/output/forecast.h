// What `halyard plan` says of a run that has not been made. docs/plans.md describes its fields.
#pragma once

#include <stdio.h>

#include "md/setup.h"
#include "output/values.h"

// `traffic` is that of all ranks.
void forecast_print(FILE *file, const System *system, const RunSetup *setup, const StepTraffic *traffic);
json_t *forecast_record(const System *system, const RunSetup *setup, const StepTraffic *traffic);
