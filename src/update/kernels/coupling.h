// The thermostat and the removal of centre-of-mass motion. One step measures the velocities, this kernel decides, and
// the next step applies the decision, all on the device.
#pragma once

#include "backends/kernel.h"

// Places in a stripe of the buffer `motion`, which has the shape of Atoms.sums.
enum { MOTION_KINETIC, MOTION_X, MOTION_Y, MOTION_Z, MOTION_COUNT };

typedef struct {
    double heat; // all that the thermostat has given to the system
    Vec3 drift;  // to take from every velocity
    float scale; // to multiply them by after that
} CouplingState;

typedef struct {
    GLOBAL double *motion;
    GLOBAL CouplingState *state;
    float inverse_total_mass; // 0 to leave the centre of mass alone
    // v-rescale (Bussi, Donadio and Parrinello, 2007) takes K to (sqrt(memory K) + kick)^2 + bath. The two random
    // numbers do not depend on K, so the host draws them. (1, 0, 0) leaves K as it is.
    float memory, kick, bath;
} CouplingArgs;

// One team.
DEVICE void couple_velocities(Lane lane, const CouplingArgs *args)
{
    float sum[MOTION_COUNT];
    UNROLL
    for (int n = 0; n < MOTION_COUNT; n++) {
        sum[n] = 0;
        for (int stripe = lane.index; stripe < SUM_STRIPES; stripe += TEAM)
            sum[n] += (float)args->motion[stripe * SUM_COUNT + n];
    }
    UNROLL
    for (int n = 0; n < MOTION_COUNT; n++) {
        sum[n] = team_sum(lane, sum[n]);
        for (int stripe = lane.index; stripe < SUM_STRIPES; stripe += TEAM)
            args->motion[stripe * SUM_COUNT + n] = 0;
    }
    if (lane.index > 0)
        return;
    const Vec3 momentum = vec3(sum[MOTION_X], sum[MOTION_Y], sum[MOTION_Z]);
    const Vec3 drift = vec_scale(args->inverse_total_mass, momentum);
    const double kinetic = sum[MOTION_KINETIC] - 0.5F * vec_dot(drift, momentum);
    float scale = 1;
    if (kinetic > 0 && args->memory < 1) {
        const double root = sqrt(args->memory * kinetic) + args->kick;
        scale = (float)sqrt((root * root + args->bath) / kinetic);
    }
    args->state->heat += ((double)scale * scale - 1) * kinetic;
    args->state->drift = drift;
    args->state->scale = scale;
}
KERNEL(couple_velocities, CouplingArgs)
