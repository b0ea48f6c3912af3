// How much of the position halo's time is hidden behind the local pair forces, and how long a domain's forces take. The
// device times one step in several with events, and the host never waits for them. device_reset_timings starts afresh.
#pragma once

#include "backends/device.h"

// One step in so many is timed, or else the next that is not in a graph. A prime, so that the samples do not fall in
// step with searches, pruning or energy steps.
enum { OVERLAP_PERIOD = 23 };

// A step makes each mark once, MARK_STEP first and MARK_NONLOCAL_END last. All other marks must wait for MARK_STEP.
typedef enum {
    MARK_STEP,
    MARK_HALO_BEGIN,
    MARK_LOCAL_BEGIN,
    MARK_LOCAL_END,
    MARK_HALO_END,
    MARK_NONLOCAL_END,
    MARK_COUNT
} OverlapMark;

void overlap_mark(Stream *stream, OverlapMark mark);

// Sums over the steps that were timed. A synchronous device times none.
typedef struct {
    int64_t samples;
    double halo_seconds, hidden_seconds;
} OverlapSums;

// Waits for the device.
OverlapSums overlap_sums(Device *device);

// The mean time for which the local or the nonlocal forces ran in a step, over the steps timed since it last returned
// one; or 0, if those are fewer than `samples`. Any device times these. Waits for the device.
double overlap_take_force_time(Device *device, int samples);
