// Holds a result's figures against each other. Every reader of results does so, through report_add.
#pragma once

#include "output/values.h"

// A new string with each way in which the record contradicts itself; empty if there is none. That finds a damaged file
// and a careless edit. A careful forgery is found only by running again.
json_t *record_contradictions(const json_t *record);
