// Changes to a file's settings, written KEY=VALUE with the names and values of an .mdp file. They act on the parsed
// record, so the result is refused and validated exactly as a file is.
#pragma once

#include "io/tpr/tpr.h"

// Also makes the companions fit: the PME grid, and coupling intervals. Writes to `idle` the keys that have no effect
// on this input, separated by commas.
bool changes_apply(Tpr *tpr, const char *const *changes, int count, char *idle, size_t idle_size, Error *error);

// Whether changes that have been accepted leave the potential and the ensemble as they are.
bool changes_keep_physics(const char *const *changes, int count);

// Gives NULL after the last.
const char *changes_key_name(int index);
