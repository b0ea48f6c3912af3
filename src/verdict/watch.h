// What the verdict gathers in the course of a run, so that it also sees a fault that has passed by the last step.
#pragma once

#include "core/system.h"

// The energy that a sample of the atoms was found to miss, over some stretch of the run.
typedef struct {
    double energy;    // kJ/mol
    double exposure;  // sampled atoms times ps
    double allowance; // kJ/mol that chance can put into so small a sample
    int64_t first_step, last_step;
} Stretch;

typedef struct {
    double tolerance; // kJ/mol/ps per atom
    Stretch whole, recent;
    Stretch worst; // empty unless one has gone beyond its limit
} MissedEnergy;

// The largest error of a constraint, relative to its length, measured by its limit.
typedef struct {
    double error, limit;
    int64_t step;
} ConstraintError;

// Starts as zeros.
typedef struct {
    MissedEnergy both_lists, inner_list;
    ConstraintError constraint; // of this rank's atoms
} Watch;

// The findings about one pair of lists, as in nbnxm/audit.h.
typedef struct {
    int64_t first_step;
    int steps, inner_steps;
    double atoms, outer, force, inner_atoms, inner;
} ListFindings;

// `extent` bounds the coordinates, and so their rounding.
void watch_lists(Watch *watch, const System *system, const Box *box, double extent, ListFindings found);
void watch_constraints(Watch *watch, const System *system, double extent, int64_t step, double water_error,
                       double other_error);

// In kJ/mol/ps per atom. An input that fixes its list radius states no tolerance, and is held to the usual one.
double watch_tolerance(const Settings *settings);

// Of a position beside its neighbours, in nm.
double watch_rounding(const Settings *settings, double extent);
