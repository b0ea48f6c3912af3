// Whether a result can stand against a baseline of its case. Each json_t is a new string.
#pragma once

#include "report/compare.h"

// Why it cannot: it is of another source, used more hardware, or is much shorter. Empty if it can.
json_t *baseline_objections(const Result *result, const Result *baseline);

// The checks for which the report's results lack the fields, as a sentence. Empty if all were made.
json_t *baseline_checks_not_made(const Report *report);
