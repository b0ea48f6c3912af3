#include "verdict/watch.h"

#include <float.h>
#include <math.h>

#include "reference/region.h"

double watch_tolerance(const Settings *settings)
{
    return settings->buffer_tolerance > 0 ? settings->buffer_tolerance : 0.005;
}

double watch_missed_rate(const MissedEnergy *missed)
{
    return (missed->inner + missed->outer) / missed->exposure;
}

double watch_missed_limit(const MissedEnergy *missed, const Settings *settings)
{
    return watch_tolerance(settings) + missed->allowance / missed->exposure;
}

double watch_rounding(const Settings *settings, double extent)
{
    return FLT_EPSILON * 2 * (extent + settings->cutoff);
}

// A sound list misses a pair now and then, and a sample may catch several at once. It is allowed eight of the strongest
// kind, as deep as a fast atom gets in the list's life, or as its neighbours let it. No measured speed enters, because
// a fault heats the system up.
static double chance_energy(const System *system, const Box *box, int steps)
{
    const double pairs = 8, fast = 3; // nm/ps
    const double spacing = cbrt(box_volume(box) / system_atom_count(system));
    const double depth = fmin(fast * steps * system->settings.dt, fmin(spacing, system->settings.lj_cutoff) / 2);
    return pairs * reference_strongest_pair(system, depth);
}

static void extend(MissedEnergy *stretch, const MissedEnergy *next)
{
    *stretch = (MissedEnergy){stretch->inner + next->inner,
                              stretch->outer + next->outer,
                              stretch->exposure + next->exposure,
                              fmax(stretch->allowance, next->allowance),
                              stretch->exposure > 0 ? stretch->first_step : next->first_step,
                              next->last_step};
}

static double share_of_limit(const MissedEnergy *missed, const Settings *settings)
{
    const double share = missed->exposure > 0 ? watch_missed_rate(missed) / watch_missed_limit(missed, settings) : -1;
    return isnan(share) ? INFINITY : share;
}

// This is Page's cumulative sum test. A stretch goes on for as long as it has missed more than the tolerance, so the
// sound part of a run cannot dilute a fault.
void watch_lists(Watch *watch, const System *system, const Box *box, double extent, ListFindings findings)
{
    const Settings *settings = &system->settings;
    // The inner list is renewed many times in the life of the outer, and misses as much each time.
    const double inner_weight =
        findings.inner_steps > 0 ? findings.steps / (findings.inner_steps * findings.inner_share) : 0;
    const double outer = findings.outer - watch_rounding(settings, extent) * findings.force;
    const MissedEnergy latest = {inner_weight * findings.inner,
                                 outer < 0 ? 0 : outer,
                                 findings.atoms * findings.steps * settings->dt,
                                 fmax(chance_energy(system, box, findings.steps),
                                      inner_weight * chance_energy(system, box, findings.inner_steps)),
                                 findings.first_step,
                                 findings.first_step + findings.steps - 1};
    extend(&watch->whole, &latest);
    extend(&watch->recent, &latest);
    if (share_of_limit(&watch->recent, settings) > fmax(share_of_limit(&watch->worst, settings), 1))
        watch->worst = watch->recent;
    if (watch_missed_rate(&watch->recent) <= watch_tolerance(settings))
        watch->recent = (MissedEnergy){0};
}

void watch_constraints(Watch *watch, const System *system, double extent, int64_t step, double water_error,
                       double other_error)
{
    const double shortest = 0.09, rounding = watch_rounding(&system->settings, extent); // nm
    for (int water = 0; water < 2; water++) {
        const ConstraintError found = {water ? water_error : other_error,
                                       reference_constraint_limit(water, shortest, rounding), step};
        ConstraintError *worst = &watch->constraint;
        if (found.error > 0 && (worst->limit == 0 || found.error / found.limit > worst->error / worst->limit))
            *worst = found;
    }
}
