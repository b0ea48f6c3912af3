// The parts of the report's page. Classes are those of page.html.
#pragma once

#include "report/compare.h"

enum { HUES = 8 }; // classes c0 to c7, of which the last is grey

// Writes markup. Each $ in it stands for an argument that is a C string, and each @ for one that is a JSON string,
// which is released. Both are escaped, so that users' text stays text.
void html(FILE *file, const char *markup, ...);

// The class that colours a result by its finding.
const char *html_hue(const Result *result);

// Every result with a speed as a dot, slowest first, for when there are too many for bars.
void plot_ranking(FILE *file, const Result *const *fastest_first, int count, bool one_case);

// A section with speed and efficiency against GPUs, or against threads; nothing if there is no such series.
void plot_scaling(FILE *file, const Report *report, Scaling scaling, bool gpus);
