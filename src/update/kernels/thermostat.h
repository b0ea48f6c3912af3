// The thermostats and the removal of centre-of-mass motion. One step measures the velocities, this kernel decides, and
// the next step applies the decision, all on the device.
#pragma once

#include "backends/kernel.h"

// The atoms whose motion is not removed count as one more motion group.
enum { MOST_BATHS = 16, MOST_MOTION_GROUPS = 17, MOST_MOTION_SUMS = MOST_BATHS + 3 * MOST_MOTION_GROUPS };

// The buffer `motion` has SUM_STRIPES stripes. Each holds the kinetic energy of every bath and then the momentum of
// every motion group, and fills whole cache lines.
DEVICE int motion_stride(int baths, int motion_groups)
{
    return (baths + 3 * motion_groups + 15) / 16 * 16;
}

// The next step makes v' = scale (v - drift) + force_scale dt f/m.
typedef struct {
    double heat;                        // all that the bath has given to the system
    double friction, friction_integral; // Nose-Hoover's xi times the coupling period, and eta
    float scale, force_scale;
} BathState;

typedef struct {
    BathState bath[MOST_BATHS];
    float drift[MOST_MOTION_GROUPS][3];
} ThermostatState;

typedef enum { BATH_IDLE, BATH_BERENDSEN, BATH_V_RESCALE, BATH_NOSE_HOOVER } BathMethod;

typedef struct {
    int method;          // a BathMethod
    float target;        // the kinetic energy at the bath's temperature
    float rate;          // the coupling period over the bath's time
    float kick, thermal; // v-rescale's two random terms, which do not depend on the velocities, so the host draws them
} BathAction;

typedef struct {
    GLOBAL double *motion;
    GLOBAL ThermostatState *state;
    int baths, motion_groups;
    int summed; // `total` has the sums over all ranks, and stands for `motion`
    float total[MOST_MOTION_SUMS];
    float inverse_mass[MOST_MOTION_GROUPS]; // 0 to leave the group's centre of mass alone
    BathAction action[MOST_BATHS];
} ThermostatArgs;

// Berendsen et al. (1984) let the kinetic energy relax towards the target. V-rescale (Bussi, Donadio and Parrinello,
// 2007) adds the noise that makes it canonical.
DEVICE void rescale(GLOBAL BathState *bath, BathAction action, double kinetic)
{
    if (action.method == BATH_BERENDSEN) {
        const double squared = 1 + action.rate * (action.target / kinetic - 1);
        bath->scale = fminf(fmaxf(sqrtf(fmaxf((float)squared, 0)), 0.8F), 1.25F);
    } else {
        const double root = sqrt(exp(-(double)action.rate) * kinetic) + action.kick;
        bath->scale = (float)sqrt((root * root + action.thermal) / kinetic);
    }
    bath->heat += ((double)bath->scale * bath->scale - 1) * kinetic;
}

// Nose (1984) and Hoover (1985): a friction with an inertia of its own, which acts on the mean of v and v'.
DEVICE void nose_hoover(GLOBAL BathState *bath, BathAction action, double kinetic)
{
    const double phase = 6.283185307179586 * action.rate; // by which the friction oscillates in a coupling period
    const double friction = bath->friction + phase * phase * (kinetic / action.target - 1);
    bath->friction_integral += (bath->friction + friction) / 2;
    bath->friction = friction;
    bath->heat = -action.target * (2 * bath->friction_integral + friction * friction / (phase * phase));
    bath->scale = (float)((2 - friction) / (2 + friction));
    bath->force_scale = (float)(2 / (2 + friction));
}

// A lane per sum, which it also clears.
DEVICE void couple_velocities(Lane lane, const ThermostatArgs *args)
{
    const int item = lane_item(lane), stride = motion_stride(args->baths, args->motion_groups);
    if (item >= args->baths + 3 * args->motion_groups)
        return;
    double own = 0;
    UNROLL
    for (int stripe = 0; stripe < SUM_STRIPES; stripe++)
        own += args->motion[stripe * stride + item];
    for (int stripe = 0; stripe < SUM_STRIPES; stripe++)
        args->motion[stripe * stride + item] = 0;
    const double sum = args->summed ? args->total[item] : own;

    if (item >= args->baths) {
        const int group = (item - args->baths) / 3, axis = (item - args->baths) % 3;
        args->state->drift[group][axis] = (float)sum * args->inverse_mass[group];
        return;
    }
    GLOBAL BathState *bath = &args->state->bath[item];
    const BathAction action = args->action[item];
    bath->scale = bath->force_scale = 1;
    if (action.method == BATH_NOSE_HOOVER)
        nose_hoover(bath, action, sum);
    else if (action.method != BATH_IDLE && sum > 0)
        rescale(bath, action, sum);
}
KERNEL(couple_velocities, ThermostatArgs)
