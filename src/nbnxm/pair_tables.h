// A system's non-bonded parameters, in the form that kernels read.
#pragma once

#include "backends/device.h"
#include "core/system.h"
#include "nbnxm/kernels/tables.h"

// The buffers belong to the device.
typedef struct {
    LjRule rule; // the cheapest that reproduces the system's pair table
    PairKind *kinds;
    int *exclusions; // differences of ids
    Float2 *lj_pairs;
} PairTables;

LjRule pair_tables_rule(const System *system);
PairTables pair_tables_create(Device *device, const System *system);
