// Energy meters: NVML's counter for each GPU that a rank uses, and RAPL's for each processor package of the nodes.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"

// What the run's GPUs, or its nodes' processor packages, have used. Each counts once and whole, with whatever else ran
// on it.
typedef struct {
    int meters; // GPUs or packages; 0 if the energy is unavailable
    double joules;
    char why_not[192]; // if it is unavailable
} EnergyUse;

typedef struct {
    const char *nvml;     // the library
    const char *powercap; // Linux's folder of RAPL zones
} MeterSources;

#define SYSTEM_METERS ((MeterSources){"libnvidia-ml.so.1", "/sys/class/powercap"})

typedef struct Meters Meters;

// `device` is this rank's. Of the ranks that share a GPU or a node, one reads it. Collective.
Meters *meters_create(const Comm *comm, const DeviceInfo *device, MeterSources sources);
void meters_destroy(Meters *meters);

// Counts from now.
void meters_start(Meters *meters);

// RAPL's counters come round in minutes, so call this more often than that.
void meters_poll(Meters *meters);

// The sums over all ranks since the start. If one meter cannot be read, its sum is unavailable. Collective.
void meters_stop(Meters *meters, EnergyUse *gpus, EnergyUse *packages);
