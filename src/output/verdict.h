// The log's lines on the timed window, its energy, and the verdict.
#pragma once

#include <stdio.h>

#include "core/system.h"
#include "md/result.h"

// What opened the window, the spread of step times, and the joules.
void log_window(FILE *file, const System *system, const RunResult *result);

// With `all`, every check; else only those that failed or warn.
void log_verdict(FILE *file, const Verdict *verdict, bool all);
