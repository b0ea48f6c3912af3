// Energy meters. Each part of the machine is read from the first source that works on all of the run's nodes: the
// vendor's own counter, a power meter that is sampled, or HPE Cray's counters. node/sensors.h has the sources.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"

typedef enum { PART_GPUS, PART_PROCESSORS, PART_MEMORY, PART_NODES, PART_COUNT } MeteredPart;

// A meter may cover more than its part, as that of an APU does. Figures are comparable only if they cover the same.
enum {
    COVERS_GPUS = 1, // the whole cards that the run uses, with their memory
    COVERS_IDLE_GPUS = 2,
    COVERS_PROCESSORS = 4,
    COVERS_MEMORY = 8,
    COVERS_NODES = 16 // and everything in them
};

// What one part has used. Each card, package or node counts once and whole, with whatever else ran on it.
typedef struct {
    int meters; // 0 if the energy is unavailable
    unsigned covers;
    double joules;
    const char *source; // its name
    char why_not[320];  // if it is unavailable; empty if the machine has no sign of such a meter
} EnergyUse;

typedef struct {
    const char *nvml, *amd_smi; // the libraries
    const char *sysfs;          // Linux's folder of devices
} MeterSources;

#define SYSTEM_METERS ((MeterSources){"libnvidia-ml.so.1", "libamd_smi.so", "/sys"})

typedef struct Meters Meters;

// `device` is this rank's. Of the ranks that share a card or a node, one reads it. If it has a power meter, or a
// counter that soon wraps around, a thread of that rank reads it at intervals. Collective.
Meters *meters_create(const Comm *comm, const DeviceInfo *device, MeterSources sources);
void meters_destroy(Meters *meters);

// Counts from now.
void meters_start(Meters *meters);

// The sums over all ranks since the start. If one meter cannot be read, its part is unavailable. Collective.
void meters_stop(Meters *meters, EnergyUse uses[PART_COUNT]);

// The GPUs and the processors together, as far as they are available. What both cover counts once.
EnergyUse energy_of_gpus_and_processors(const EnergyUse uses[PART_COUNT]);
