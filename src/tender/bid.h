// A bid: a folder with the file bid.json, which docs/bid.schema.json describes, and a folder of results for each test.
#pragma once

#include "report/compare.h"
#include "tender/tender.h"

// Reads bid.json, or gives NULL. Adds the names of the bid's own files to the array `files`.
json_t *bid_read(const Tender *tender, const char *folder, json_t *files, Error *error);

// The runs of one test. Each is named by its path in the bid's folder.
typedef struct {
    Report report;
    json_t *unreadable; // an array with a sentence for each file that gave no result
} TestRuns;

// Reads the files that end in .json, in the test's folder and in those just below it, and adds their names to `files`.
TestRuns test_runs_read(const char *folder, const TenderTest *test, json_t *files);
void test_runs_clear(TestRuns *runs);

// A new array of the names of the folders and JSON files in a bid that none of these calls reads.
json_t *bid_unread(const Tender *tender, const char *folder);
