// The cost model, from which a plan chooses its intervals and its number of PME ranks. Only the ratios matter much.
#pragma once

#include "core/system.h"

// In nanoseconds, on one GPU or one CPU thread.
typedef struct {
    double pair, prune, search; // per entry of a list
    double sort;                // per cluster, at a search
    double stall;               // per search, while the device waits for the host and for other ranks
    double atom;                // update and listed forces
    double mesh_atom, mesh_point;
    double message, byte; // of an exchange
    double staged_byte;   // of a message that passes through the host's memory
} Costs;

Costs costs_of(bool gpu, int ranks);

// The entries in a row of a pair list.
double costs_row_entries(double density, double radius);

// The time of a step with that many ranks for domains and for the mesh alone. It is infinite if no such grid allows
// the reach of plan/layout.h.
double costs_of_step(const Costs *costs, const System *system, double reach, int domain_ranks, int mesh_ranks);
