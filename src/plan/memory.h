// What a rank of a run will hold, for a system of even density.
#pragma once

#include "core/error.h"
#include "plan/traffic.h"

// In bytes, up to the end of the timed window, and beyond what the program and its libraries take for any input. A
// CPU's device is its host, so there the host's figure includes the device's.
typedef struct {
    double device, host;
} RankMemory;

typedef struct {
    RankMemory domain, mesh; // of a rank with a domain, and of one that does only PME
} MemoryEstimate;

// `density` is that around an atom.
MemoryEstimate memory_estimate(const Outline *outline, const StepTraffic *traffic, double density);

// Fails if a rank would have more atoms, or more points of the grid, than its indices can count.
bool memory_fits_indices(const Outline *outline, Error *error);
