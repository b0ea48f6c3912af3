// Energies, temperature and pressure, from the sums of core/kernels/sums.h.
#include "core/units.h"
#include "md/rank.h"
#include "update/totals.h"

void observables_clear(Simulation *simulation)
{
    stream_fill(simulation->local, simulation->atoms.sums, 0, sizeof(double) * SUM_STRIPES * SUM_COUNT);
}

static double *sum_everything(Simulation *s)
{
    double *sums = totals_on_rank(s->local, s->atoms.sums, s->sums, SUM_COUNT);
    lap(s, STAGE_DEVICE_WAIT);
    if (comm_rank(s->working) == 0)
        nonbonded_add_constants(s->nonbonded, sums);
    comm_sum(s->working, sums, SUM_COUNT);
    return sums;
}

// An atom's width in one step, on average, is beyond any dynamics that can be integrated.
bool observables_check_speed(const Simulation *simulation, double kinetic_energy, Error *error)
{
    const Settings *settings = &simulation->system->settings;
    return sqrt(2 * kinetic_energy / simulation->total_mass) * settings->dt <= 0.1 ||
           error_set(error, STATUS_FAILED, "the system has blown up: its temperature is %.3g K",
                     2 * kinetic_energy / (BOLTZMANN * settings->degrees_of_freedom));
}

bool observables_collect(Simulation *simulation, int64_t step, Energies *energies, Error *error)
{
    const System *system = simulation->system;
    const Settings *settings = &system->settings;
    double *sums = sum_everything(simulation);
    if (!mesh_check(simulation, step, error))
        return false;
    double given = simulation->thermostat ? thermostat_heat(simulation->thermostat) : 0;
    if (simulation->barostat)
        given += barostat_read(simulation->barostat, &simulation->box);
    const double volume = box_volume(&simulation->box);
    const double dispersion_pressure = simulation->dispersion.pressure / (volume * volume);
    sums[TERM_DISPERSION] = simulation->dispersion.constant + simulation->dispersion.energy / volume;
    for (int d = 0; d < 3; d++)
        sums[SUM_MOMENT + d] += dispersion_pressure * volume;

    *energies = (Energies){.step = step, .time = settings->start_time + (double)step * settings->dt};
    double *term = energies->term;
    for (int t = 0; t < TERM_POTENTIAL; t++) {
        term[t] = sums[t];
        term[TERM_POTENTIAL] += sums[t];
    }
    static const int component[3][3] = {{0, 3, 4}, {3, 1, 5}, {4, 5, 2}};
    double virial = 0;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            energies->virial[i][j] = -sums[SUM_MOMENT + component[i][j]] / 2;
        virial += energies->virial[i][i];
        term[TERM_KINETIC] += sums[SUM_KINETIC + i] / 4;
    }
    const int64_t constraints = system_interaction_count(system, INTERACTION_CONSTRAINT);
    const double freedom = settings->degrees_of_freedom;
    term[TERM_TOTAL] = term[TERM_POTENTIAL] + term[TERM_KINETIC];
    term[TERM_CONSERVED] = term[TERM_TOTAL] - given;
    term[TERM_TEMPERATURE] = freedom > 0 ? 2 * term[TERM_KINETIC] / (BOLTZMANN * freedom) : 0;
    term[TERM_DISPERSION_PRESSURE] = dispersion_pressure * BAR_PER_ENERGY_DENSITY;
    term[TERM_PRESSURE] = 2 * (term[TERM_KINETIC] - virial) / (3 * volume) * BAR_PER_ENERGY_DENSITY;
    term[TERM_CONSTRAINT_RMSD] = constraints > 0 ? sqrt(sums[SUM_CONSTRAINT_ERROR] / (double)constraints) : 0;

    Error cause;
    if (!isfinite(term[TERM_CONSERVED] + term[TERM_CONSTRAINT_RMSD] + virial))
        error_set(&cause, STATUS_FAILED, "the system has blown up: its energy is not finite");
    else if (observables_check_speed(simulation, term[TERM_KINETIC], &cause))
        return true;
    return error_set(error, cause.status, "at step %lld, %s", (long long)step, cause.message);
}
