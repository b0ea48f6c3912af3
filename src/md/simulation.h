// A run: one system on a group of ranks. All calls that take an Error, and simulation_destroy, are collective over
// that group and give every rank the same outcome. Results are on rank 0, which always owns a domain.
#pragma once

#include "backends/device.h"
#include "comm/transport.h"
#include "core/choices.h"
#include "core/energies.h"
#include "core/system.h"

typedef enum { TARGET_AUTO, TARGET_CPU, TARGET_GPU } Target;

// What the user may choose. run_options_default leaves every choice to Halyard.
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
    Transport transport;
    KernelChoices kernels;

    int64_t steps;      // -1: no limit; STEPS_FROM_INPUT
    double max_hours;   // -maxh; not positive: no limit
    int64_t reset_step; // -resetstep, counted from the first step; -1: none
    bool reset_halfway; // -resethway: after half of the steps, or half of max_hours
} RunOptions;

enum { STEPS_FROM_INPUT = -2 };

RunOptions run_options_default(void);

typedef enum { ROLE_DOMAIN, ROLE_MESH, ROLE_IDLE } Role;

// Where one rank runs.
typedef struct {
    char host[64], backend[16], device[128];
    Role role;
    int device_index, threads;
    bool gpu;
} RankPlace;

// What set-up chose.
typedef struct {
    int ranks, domain_ranks, mesh_ranks, idle_ranks;
    int domains[3];
    int peer_pairs; // pairs of ranks that use the peer transport; all others use the staged one
    int64_t steps;  // -1: no limit
    int search_interval, prune_interval;
    double outer_radius, inner_radius;
    double slots, domain_bytes, mesh_bytes; // estimates, for one rank
    char pair_flavour[160];                 // in words
    RankPlace *places;                      // of every rank
    int note_count;
    char notes[8][256]; // choices that the user did not expect, a sentence each
} RunPlan;

typedef struct Simulation Simulation;

// The system, the options' strings and the group must outlive the simulation.
Simulation *simulation_create(const System *system, const RunOptions *options, const Comm *world, Error *error);
void simulation_destroy(Simulation *simulation);
const RunPlan *simulation_plan(const Simulation *simulation);

// Evaluates the starting positions as they are. Fills the terms up to TERM_POTENTIAL, and the virial. On rank 0,
// `forces` has room for every atom, by id. A simulation is either evaluated or run, once.
bool simulation_evaluate(Simulation *simulation, Energies *energies, float (*forces)[3], Error *error);

// Called on rank 0 during a run. Either function may be NULL.
typedef struct {
    void *context;
    void (*energies)(void *context, const Energies *energies); // the first step, the last, and every log_interval
    void (*progress)(void *context, int64_t steps_done);       // at every search
} Observer;

typedef struct {
    char name[32];
    int64_t calls;
    double seconds;
} Timing;

enum { MAX_TIMINGS = 40 };

typedef struct {
    size_t device_bytes; // in buffers, at the end
    int host_rows, device_rows;
    Timing host[MAX_TIMINGS];         // the host's wall time, which adds up to the timed window
    DeviceTiming device[MAX_TIMINGS]; // the device's time by kernel; streams overlap
} RankTimings;

typedef enum { STOP_STEPS_DONE, STOP_TIME_LIMIT, STOP_SIGNAL } StopReason;

typedef struct {
    StopReason stop;
    int64_t steps_done; // the last step less the first
    Box box;            // at the last step
    Energies first, last;
    Energies mean; // over every energy_interval-th step; or over the first and last, if there was none
    int64_t mean_frames;
    double drift; // of the conserved energy, in kJ/mol/ps per atom; 0 in a run of no steps

    // The timed window: from the reset, if there was one, to the end. It ends with every device idle.
    int64_t reset_step; // -1 if there was none
    int64_t timed_steps;
    double wall_seconds;
    double core_seconds;                // wall_seconds times the threads of all ranks
    RankTimings domain_rank, mesh_rank; // of rank 0, and of the PME rank if there is one
} RunResult;

bool simulation_run(Simulation *simulation, const Observer *observer, RunResult *result, Error *error);

// Asks the run to stop at the next search, on all ranks. Safe in a signal handler.
void simulation_request_stop(void);

// After a run: the positions of its last step and the velocities half a step earlier, by id, in arrays on rank 0.
// Atoms may lie outside the cell.
void simulation_gather(Simulation *simulation, float (*x)[3], float (*v)[3]);
