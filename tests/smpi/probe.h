// Halyard with a probe for SimGrid's SMPI, which scripts/simulate runs. The probe times a few plain steps on the
// simulated clock, counts their messages, and charges each kernel a fixed time for its work.
#pragma once

#include <jansson.h>

#include "comm/comm.h"
#include "core/kernels/atoms.h"

// As in support/wrap.h, whose test at the end would outlive the simulated ranks.
#define WRAP(name)                                         \
    __typeof__(name) real_##name __asm__("__real_" #name); \
    __typeof__(name) wrapped_##name __asm__("__wrap_" #name)

// Kernels take simulated time from one call to the next, which has NULL. `atoms` are the rank's.
void work_charge(const Atoms *atoms);

// For each kind of work, the nanoseconds of this processor that a unit has really taken, over all ranks. Collective.
json_t *work_measured_rates(const Comm *ranks);
