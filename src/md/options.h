// What the user may choose about a run.
#pragma once

#include "comm/transport.h"
#include "node/placement.h"

// run_options_default leaves every choice to Halyard.
typedef struct {
    const Backend *backend; // NULL: the best that fits the targets
    Target pair_target;     // -nb, which takes the listed forces and the update with it
    Target mesh_target;     // -pme
    const char *gpu_ids;    // -gpu_id: the GPUs that a node's ranks share out, as "01" or "0,1"; or NULL
    const char *gpu_tasks;  // -gputasks: the GPU of each of a node's ranks that needs one; or NULL
    int threads;            // per rank; 0: OMP_NUM_THREADS, or else a share of the cores
    int mesh_ranks;         // -npme; -1: chosen
    int domains[3];         // -dd; zeros: chosen
    int search_interval;    // -nstlist; 0: chosen
    Choice pin;             // -pin
    int pin_offset;         // -pinoffset
    int pin_stride;         // -pinstride; 0: chosen
    Choice balance;         // -dlb
    bool tune_mesh;         // -tunepme
    bool serial;            // -overlap no: one stream does all the work of a step
    const char *simd;       // -simd: the CPU's instruction set; NULL: the best
    const char *trace_path; // -trace; or NULL
    Transport transport;
    bool share_memory; // -shm
    KernelChoices kernels;
    const Comm *job; // all ranks that share out the cores and GPUs; NULL: those of this run

    int64_t steps;      // -1: no limit; STEPS_FROM_INPUT
    double max_hours;   // -maxh; not positive: no limit
    int64_t reset_step; // -resetstep, counted from the first step; -1: none
    bool reset_halfway; // -resethway: after half of the steps, or half of max_hours
} RunOptions;

enum { STEPS_FROM_INPUT = -2 };

RunOptions run_options_default(void);
PlacementRequest run_options_placement(const RunOptions *options);
