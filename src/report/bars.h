// The sections of the report's page that compare results by bars. Each shows the cases apart, and one row for all the
// repeats of a run.
#pragma once

#include "report/groups.h"

enum { MOST_BARS = 30, FEW_FASTEST = 2, FEW_SLOWEST = 8 };

// The results of one case.
typedef struct {
    int number;
    const Group *groups; // of repeats, in the order of groups_of_repeats
    int group_count;
    const Result *const *results; // of those groups
    int count, valid;
    const Result *fastest;  // of the valid ones, or NULL
    const Group *ensembles; // the highest total first
    int ensemble_count;
} CaseResults;

// These take one element for each of the report's cases.
void bars_of_speed(FILE *file, const Report *report, const CaseResults *cases);
void bars_of_time(FILE *file, const Report *report, const CaseResults *cases);
void bars_of_energy(FILE *file, const Report *report, const CaseResults *cases);
