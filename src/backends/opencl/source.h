// From a kernel's embedded files to one text of OpenCL C. This needs no device and no loader.
//
// OpenCL 1.2 cannot pass a buffer inside a struct. So the entry point takes the bytes of the arguments' struct, the
// number of teams, the pool (pool.h), and then once more each of the buffers with which the struct begins; and puts the
// struct together again. For a part of the pool, that buffer is NULL and the struct has its offset. How many buffers
// there are is read from the struct's declaration.
#pragma once

#include "backends/device.h"

// How the lanes of a team talk to each other.
typedef enum {
    TEAMS_OF_ONE,        // for CPUs, where barriers only cost: PoCL takes twenty times as long to compile them
    TEAMS_BY_BARRIERS,   // a work-group with local memory, which any device has
    TEAMS_BY_SUB_GROUPS, // of a width that the kernel can demand
    TEAMS_BY_WAVEFRONTS, // through the built-in functions of AMD's compiler
    TEAMS_BY_PTX         // a warp, since NVIDIA's OpenCL has no sub-groups
} TeamForm;

typedef struct {
    TeamForm teams;
    int team;                            // lanes
    int nvidia_architecture;             // 90 for sm_90; 0 where PTX is not to be used
    bool float_atomics;                  // cl_ext_float_atomics, which needs OpenCL C 3.0
    size_t most_lanes, most_local_bytes; // of a work-group
} Dialect;

// Even a buffer that is NULL slows a launch. So a second entry point takes none, for when all are in the pool.
typedef enum { ENTRY_GENERAL, ENTRY_POOLED, ENTRIES } EntryPoint;

typedef struct {
    char *text; // for the caller to free
    char entries[ENTRIES][80], options[96];
    int buffers;
    int block_teams; // in a work-group
} KernelSource;

bool opencl_source(const KernelCode *code, const void *flavour, Dialect dialect, KernelSource *source, Error *error);
