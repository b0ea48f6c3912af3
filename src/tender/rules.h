// The rules that the runs of a test must keep, and the refusals of those that do not.
#pragma once

#include "tender/bid.h"

// What is known while one bid, and then its delivery, is checked.
typedef struct {
    const Tender *tender;
    const char *source; // the SHA-256 that the results must have; empty if the tender names a commit
    bool delivery;
    json_t *seen;     // an object that remembers the runs so far, those of the offer among them
    json_t *refusals; // an array of objects with a `test`, a `rule` and a `reason`
    json_t *not_made; // an array of the checks for which some result lacks the fields
} Inspection;

// `rule` is one of the words in docs/run-rules.md. `test` is NULL for the bid as a whole. Takes over the reason.
void inspection_refuse(Inspection *inspection, const TenderTest *test, const char *rule, json_t *reason);

// Of the valid runs, and NAN if there are none.
typedef struct {
    double median; // ns/day; of an even number, the mean of the middle two
    double spread; // the fastest less the slowest, in percent of the median
} TestSpeed;

TestSpeed inspect_test(Inspection *inspection, const TenderTest *test, const TestRuns *runs);

// Whether a figure is below another by more than the rounding of a result file, so that one on its limit passes.
static inline bool falls_short(double figure, double needed)
{
    return figure < needed * (1 - 1e-7);
}
