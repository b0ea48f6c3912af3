// How the ranks of a node share out its GPUs and cores. Each rank makes a request, and gets a binding. docs/ranks.md
// gives the rules.
#pragma once

#include "core/error.h"
#include "node/gpu_identity.h"
#include "node/topology.h"

enum { MAX_NODE_GPUS = 64 };

typedef struct {
    bool works;
    bool uses_team;    // its kernels run on OpenMP's threads
    bool openmp_binds; // the environment tells OpenMP how to bind them
    bool mps;
    int threads;    // 0: one for each core of its share
    CpuSet allowed; // by the launcher
    int gpu_count;  // 0 if it needs none
    GpuIdentity gpus[MAX_NODE_GPUS];
    int choice_count, choices[MAX_NODE_GPUS]; // those that it may take, in order of preference
} BindingRequest;

typedef struct {
    bool always, never; // neither: only if no other job can suffer
    int offset, stride; // in CPUs; zeros leave the choice open
} PinRule;

typedef struct {
    int gpu; // the index in the request, or -1
    int threads;
    CpuSet cpus; // this and the rest as in a RankPlace
    Pinning pinning;
    unsigned warnings;
    bool locality_unknown;
} Binding;

// Depends on its arguments alone. Fails if the rule's offset and stride cannot be followed.
bool bindings_assign(const Topology *topology, PinRule rule, const BindingRequest *requests, int ranks,
                     Binding *bindings, Error *error);
