#include "verdict/watch.h"

#include <float.h>
#include <math.h>

#include "reference/region.h"

double watch_tolerance(const Settings *settings)
{
    return settings->buffer_tolerance > 0 ? settings->buffer_tolerance : 0.005;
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

static void extend(Stretch *stretch, Stretch next)
{
    *stretch = (Stretch){stretch->energy + next.energy, stretch->exposure + next.exposure,
                         fmax(stretch->allowance, next.allowance),
                         stretch->exposure > 0 ? stretch->first_step : next.first_step, next.last_step};
}

static double share_of_limit(Stretch stretch, double tolerance)
{
    return stretch.exposure > 0 ? stretch.energy / (tolerance * stretch.exposure + stretch.allowance) : 0;
}

// This is Page's cumulative sum test. A stretch goes on for as long as it has missed more than the tolerance, so the
// sound part of a run cannot dilute a fault.
static void add_sample(MissedEnergy *missed, double tolerance, Stretch latest)
{
    latest.energy = isnan(latest.energy) ? INFINITY : fmax(latest.energy, 0);
    missed->tolerance = tolerance;
    extend(&missed->whole, latest);
    extend(&missed->recent, latest);
    if (share_of_limit(missed->recent, tolerance) > fmax(share_of_limit(missed->worst, tolerance), 1))
        missed->worst = missed->recent;
    if (missed->recent.energy <= tolerance * missed->recent.exposure)
        missed->recent = (Stretch){0};
}

// The inner list is planned for a fifth of the tolerance, and held to twice that. It also counts towards the whole, but
// only up to that limit, since one pair in its short life would look like a large rate.
void watch_lists(Watch *watch, const System *system, const Box *box, double extent, ListFindings found)
{
    const Settings *settings = &system->settings;
    const double tolerance = watch_tolerance(settings), inner_tolerance = 0.4 * tolerance;
    const int64_t last_step = found.first_step + found.steps - 1;
    const Stretch inner = {found.inner, found.inner_atoms * found.inner_steps * settings->dt,
                           chance_energy(system, box, found.inner_steps), found.first_step, last_step};
    Stretch both = {found.outer - watch_rounding(settings, extent) * found.force,
                    found.atoms * found.steps * settings->dt, chance_energy(system, box, found.steps), found.first_step,
                    last_step};
    both.energy =
        (both.energy < 0 ? 0 : both.energy) + fmin(inner.energy / inner.exposure, inner_tolerance) * both.exposure;
    add_sample(&watch->inner_list, inner_tolerance, inner);
    add_sample(&watch->both_lists, tolerance, both);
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
