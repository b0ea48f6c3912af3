// A run's state, to and from a checkpoint (core/run_state.h).
#include "md/rank.h"

RunState simulation_state(const Simulation *s, int64_t step)
{
    const Conditions *planned = &s->setup.plan.conditions;
    RunState state = {step,
                      s->box,
                      .temperature = planned->temperature,
                      .density = planned->density,
                      .spreading = planned->spreading,
                      .longest_term = planned->longest_term};
    domain_save(s->domain, &state);
    thermostat_save(s->dynamics.thermostat, &state);
    if (s->dynamics.barostat)
        barostat_save(s->dynamics.barostat, &state);
    return state;
}

void simulation_resume(Simulation *s, int first, int count, const StoredAtom *atoms)
{
    domain_resume(s->domain, s->options.start, first, count, atoms);
}

Conditions state_first_conditions(const System *system, const RunOptions *options)
{
    const RunState *start = options->start;
    return start ? (Conditions){start->box, start->temperature, start->density, start->spreading,
                                fmax(start->longest_term, system->settings.listed_reach)}
                 : outlook_first_conditions(system);
}

void state_restore_couplings(Simulation *s)
{
    if (s->options.start && s->dynamics.thermostat)
        thermostat_restore(s->dynamics.thermostat, s->options.start);
    if (s->options.start && s->dynamics.barostat)
        barostat_restore(s->dynamics.barostat, s->options.start);
}
