// The cost model, from which a plan chooses its division and its intervals. Only the ratios matter much.
#pragma once

#include "plan/traffic.h"

// In nanoseconds, on one rank.
typedef struct {
    double pair, prune, search; // per entry of a list
    double sort;                // per cluster, at a search
    double stall;               // per search, while the device waits for the host and for other ranks
    double atom;                // update and listed forces
    double mesh_atom, mesh_point;
    double step;          // what a step's own kernels take however small they are
    double phase;         // likewise, to pack and unpack one way of an exchange
    double latency;       // of an exchange between the devices of a node, or through shared memory
    double message, byte; // likewise
    double staged_byte;   // of a message that passes through the host's memory
} Costs;

Costs costs_of(const Machine *machine);

// To bring one byte of a halo from its owner.
double costs_of_halo_byte(const Machine *machine);

// The entries in a row of a pair list.
double costs_row_entries(double density, double radius);

// The time of a step without its search, for a system of even density.
double costs_of_step(const Outline *outline, const StepTraffic *traffic);
