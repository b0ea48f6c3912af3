// What differs between the device form of the update and its SIMD form; see backends/forms.h.
#pragma once

#include "backends/device.h"
#include "update/kernels/coupled_lincs.h"
#include "update/kernels/group_step.h"

typedef struct {
    const KernelCode *assign, *propose, *leap_frog;
    // Lists this rank's groups, of `all` in the system, and returns the lanes that their step takes.
    int (*list_groups)(Device *device, Stream *stream, Kernel *assign, UpdateArgs *args, const int64_t *all);
} UpdateForm;

typedef struct {
    const KernelCode *sweep, *lay_out; // the second may be NULL
    // Makes args->edges ready for the members' `edges` constraints, and returns the lanes that a sweep takes.
    int (*prepare)(Device *device, Stream *stream, Kernel *lay_out, SweepArgs *args, int edges);
} SweepForm;

// The update in separate kernels.
typedef struct {
    const KernelCode *integrate, *constrain[GROUP_SINGLE]; // by GroupForm
    bool by_batches;                                       // each goes through all batches, and takes its own
} SeparateForm;
