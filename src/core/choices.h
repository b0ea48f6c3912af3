// Choices that the user may make. Zeros leave every choice to Halyard.
#pragma once

#include <stdbool.h>

typedef enum { TARGET_AUTO, TARGET_CPU, TARGET_GPU } Target;
typedef enum { CHOICE_AUTO, CHOICE_YES, CHOICE_NO } Choice;

typedef enum { WORKLOAD_PEAK, WORKLOAD_GROMACS } WorkloadName;

// What -nb, -pme, -pmefft, -bonded and -update place.
typedef enum { TASK_PAIRS, TASK_MESH, TASK_FFT, TASK_LISTED, TASK_UPDATE, TASKS } Task;

// Forms of the kernels that give the same physics.
typedef enum { EWALD_AUTO, EWALD_ANALYTICAL, EWALD_TABULATED } EwaldForm;
typedef enum { PRUNE_AUTO, PRUNE_FUSED, PRUNE_SEPARATE } PruneForm; // in the pair kernel, or in a kernel of its own

typedef struct {
    EwaldForm ewald;
    bool twin_cutoff; // test the Lennard-Jones cut-off even where it equals Coulomb's
    PruneForm prune;
} KernelChoices;
