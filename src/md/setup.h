// What set-up has chosen for a run, and what the run has changed since.
#pragma once

#include "comm/transport.h"
#include "core/places.h"
#include "plan/plan.h"

// A grid and a Coulomb cut-off that are as accurate as the input's.
typedef struct {
    int mesh[3];
    double cutoff;
    double seconds; // per step
} MeshTrial;

enum { MOST_TRIALS = 8 };

// An imbalance is the longest force time of a domain over the mean, less 1.
typedef struct {
    int measurements; // 0 on one domain, and in a run that is too short
    int moves;        // searches at which faces moved
    double first, last;
} Balance;

// What a run has changed as it went.
typedef struct {
    int plan_changes; // because the system had left its plan
    Balance balance;
    int trial_count, kept_trial;   // those that were timed; the one in use
    MeshTrial trials[MOST_TRIALS]; // the first is the input's
} History;

typedef struct {
    int ranks, domain_ranks, mesh_ranks, idle_ranks;
    RankPlace *places; // of every rank
    TransportSummary transports;
    int64_t steps;          // -1: no limit
    char pair_flavour[160]; // in words
    int asked_interval;     // by -nstlist, or 0
    bool fixed_lists;       // by the input
    bool balancing, tuning; // whether the domains' faces may move, and whether meshes are tried
    Plan plan;              // the one in effect
    History history;
} RunSetup;
