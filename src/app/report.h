// What `screen` shares with `report`.
#pragma once

#include "app/options.h"
#include "report/compare.h"

// Makes the result that -baseline names the first of an empty report.
bool report_read_baseline(Report *report, const Options *options, Error *error);
