// Bids, or a delivery, judged against a tender.
//
// The outcome is one JSON document, the score sheet, which docs/tender.md describes. The text, the CSV file and the
// page show nothing that it lacks. Its texts hold no control characters.
#pragma once

#include "tender/tender.h"

// A new sheet with an entry for each of the folders, the best first. With a `delivered` folder there must be one bid,
// and the delivery follows it as a second entry. Adds the names of the files that were read to the array `files`.
json_t *score_bids(const Tender *tender, char *const *folders, int count, const char *delivered, json_t *files);

// Fails with STATUS_INVALID if anything is refused, or else with STATUS_SLOW if the delivery falls short.
bool score_passes(const json_t *sheet, Error *error);

// ---- Showing a sheet (table.c and page.c) ----

// An array of rows of strings, with bidders down and tests across. The first row has the headings.
json_t *score_table(const json_t *sheet);
// The same for one entry, with a row for each of its tests.
json_t *score_details(const json_t *entry);
// New strings: what the table's figures mean, and a speed or a score with at least four digits.
json_t *score_legend(const json_t *sheet);
json_t *score_figure(double value);

void score_write_text(FILE *file, const json_t *sheet);
void score_write_csv(FILE *file, const json_t *sheet);
void score_write_page(FILE *file, const json_t *sheet);
