// A system's non-bonded parameters, in the form that kernels read.
#pragma once

#include "backends/device.h"
#include "core/system.h"
#include "nbnxm/kernels/pair_potential.h"

// The buffers belong to the device.
typedef struct {
    PairAtom *topology;
    int *exclusions; // differences of ids
    PotentialTables potential;
} PairTables;

// The cheapest rule that reproduces the system's pair table, and the coefficients of its LJ mesh if it has one.
LjRule pair_tables_rule(const System *system);

// Makes the tables that a flavour reads.
PairTables pair_tables_create(Device *device, const System *system, PairFlavour flavour);
// Waits for the device. Tables of zeros are allowed.
void pair_tables_release(Device *device, const PairTables *tables);
