// The checksum of a result, which shows that it was edited or damaged. It is no signature: anyone can compute it anew.
//
// It covers the values and not their layout, so a tool may indent the file, sort its keys or write 1.0 as 1. It leaves
// out the fields `checksum`, `label`, `member` and `screening`, which say where the result belongs. Stored results
// depend on its definition, which therefore cannot change.
#pragma once

#include <jansson.h>

// A new string.
json_t *record_checksum(const json_t *record);
