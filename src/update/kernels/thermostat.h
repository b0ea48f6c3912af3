// The thermostats and the removal of centre-of-mass motion. One step measures the velocities, this kernel decides, and
// the next step applies the decision, all on the device.
#pragma once

#include "backends/kernel.h"

// The atoms whose motion is not removed count as one more motion group.
enum { MOST_TEMPERATURE_GROUPS = 16, MOST_MOTION_GROUPS = 17 };

// The buffer `motion` has SUM_STRIPES stripes. Each holds the kinetic energy of every temperature group and then the
// momentum of every motion group, and fills whole cache lines.
DEVICE int motion_stride(int temperature_groups, int motion_groups)
{
    return (temperature_groups + 3 * motion_groups + 15) / 16 * 16;
}

// The next step makes v' = scale (v - drift) + force_scale dt f/m.
typedef struct {
    double heat;                        // all that it has given to the system
    double friction, friction_integral; // Nose-Hoover's xi times the coupling period, and eta
    float scale, force_scale;
} GroupThermostat;

typedef struct {
    GroupThermostat group[MOST_TEMPERATURE_GROUPS];
    float drift[MOST_MOTION_GROUPS][3];
} ThermostatState;

typedef enum { ACTION_NONE, ACTION_BERENDSEN, ACTION_V_RESCALE, ACTION_NOSE_HOOVER } ActionMethod;

typedef struct {
    int method;          // an ActionMethod
    float target;        // the kinetic energy at the group's reference temperature
    float rate;          // the coupling period over the group's coupling time
    float kick, thermal; // v-rescale's two random terms, which do not depend on the velocities, so the host draws them
} ThermostatAction;

typedef struct {
    GLOBAL double *motion, *total;
    GLOBAL ThermostatState *state;
    int temperature_groups, motion_groups;
    int summed;                             // `total` has the sums over all ranks, and stands for `motion`
    float inverse_mass[MOST_MOTION_GROUPS]; // 0 to leave the group's centre of mass alone
    ThermostatAction action[MOST_TEMPERATURE_GROUPS];
} ThermostatArgs;

// Berendsen et al. (1984) let the kinetic energy relax towards the target. V-rescale (Bussi, Donadio and Parrinello,
// 2007) adds the noise that makes it canonical.
DEVICE void rescale(GLOBAL GroupThermostat *group, ThermostatAction action, double kinetic)
{
    if (action.method == ACTION_BERENDSEN) {
        const double squared = 1 + action.rate * (action.target / kinetic - 1);
        group->scale = fminf(fmaxf(sqrtf(fmaxf((float)squared, 0)), 0.8F), 1.25F);
    } else {
        const double root = sqrt(exp(-(double)action.rate) * kinetic) + action.kick;
        group->scale = (float)sqrt((root * root + action.thermal) / kinetic);
    }
    group->heat += ((double)group->scale * group->scale - 1) * kinetic;
}

// Nose (1984) and Hoover (1985): a friction with an inertia of its own, which acts on the mean of v and v'.
DEVICE void nose_hoover(GLOBAL GroupThermostat *group, ThermostatAction action, double kinetic)
{
    const double phase = 6.283185307179586 * action.rate; // by which the friction oscillates in a coupling period
    const double friction = group->friction + phase * phase * (kinetic / action.target - 1);
    group->friction_integral += (group->friction + friction) / 2;
    group->friction = friction;
    group->heat = -action.target * (2 * group->friction_integral + friction * friction / (phase * phase));
    group->scale = (float)((2 - friction) / (2 + friction));
    group->force_scale = (float)(2 / (2 + friction));
}

// A lane per sum, which it also clears.
DEVICE void couple_velocities(Lane lane, const ThermostatArgs *args)
{
    const int item = lane_item(lane), stride = motion_stride(args->temperature_groups, args->motion_groups);
    if (item >= args->temperature_groups + 3 * args->motion_groups)
        return;
    double own = 0;
    UNROLL
    for (int stripe = 0; stripe < SUM_STRIPES; stripe++)
        own += args->motion[stripe * stride + item];
    for (int stripe = 0; stripe < SUM_STRIPES; stripe++)
        args->motion[stripe * stride + item] = 0;
    const double sum = args->summed ? args->total[item] : own;

    if (item >= args->temperature_groups) {
        const int group = (item - args->temperature_groups) / 3, axis = (item - args->temperature_groups) % 3;
        args->state->drift[group][axis] = (float)sum * args->inverse_mass[group];
        return;
    }
    GLOBAL GroupThermostat *group = &args->state->group[item];
    const ThermostatAction action = args->action[item];
    group->scale = group->force_scale = 1;
    if (action.method == ACTION_NOSE_HOOVER)
        nose_hoover(group, action, sum);
    else if (action.method != ACTION_NONE && sum > 0)
        rescale(group, action, sum);
}
KERNEL(couple_velocities, ThermostatArgs)
