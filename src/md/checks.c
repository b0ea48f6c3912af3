// What a run measures of itself, for the plan and for the verdict: at the end of each list's life, and after the last
// step.
#include "core/memory.h"
#include "core/units.h"
#include "md/rank.h"

// The halo otherwise has the positions of the step before. Leaves the streams idle.
static void refresh_halo(Simulation *s)
{
    if (!s->forces.halo)
        return;
    stream_wait(s->streams.local);
    exchange_begin(s->forces.halo, EXCHANGE_POSITIONS);
    exchange_end(s->forces.halo);
    stream_wait(s->streams.nonlocal);
}

void checks_audit(Simulation *s, AuditPass pass)
{
    if (!s->checks.audit)
        return;
    if (pass != AUDIT_NEW_OUTER)
        refresh_halo(s);
    audit_queue(s->checks.audit, pass);
}

// GROMACS would pick other cell vectors. Here the grids of the mesh and of the domains would grow ever more slanted.
static bool is_sheared_too_far(const Box *input, const Box *now)
{
    for (int row = 1; row < 3; row++)
        for (int d = 0; d < row; d++)
            if (!(fabs(now->vector[row][d] / now->vector[d][d] - input->vector[row][d] / input->vector[d][d]) <= 1))
                return true;
    return false;
}

bool checks_survey(Simulation *s, int64_t step, Conditions *measured, Error *error)
{
    const double dt = s->system->settings.dt;
    if (s->dynamics.barostat)
        barostat_read(s->dynamics.barostat, &s->box);
    for (int d = 0; d < 3; d++)
        if (!(s->box.vector[d][d] > 0 && isfinite(s->box.vector[d][d])))
            return error_set(error, STATUS_FAILED, "the system has blown up: the barostat has destroyed the box");
    if (is_sheared_too_far(&s->system->box, &s->box))
        return error_set(
            error, STATUS_FAILED,
            "the barostat has sheared the box by a whole side; a liquid needs a compressibility of 0 off the diagonal");
    if (!s->checks.survey)
        return true;
    const SurveyResult found = survey_collect(s->checks.survey);
    s->checks.extent = found.extent;
    watch_constraints(&s->checks.watch, s->system, found.extent, step, found.water_error, found.other_error);
    *measured = (Conditions){s->box, found.temperature,
                             fmax(s->checks.density, system_atom_count(s->system) / box_volume(&s->box)),
                             found.spread / ((double)(step - s->search_step) * dt), 0};
    if (!isfinite(found.kinetic_energy + found.temperature + found.spread))
        return error_set(error, STATUS_FAILED, "the system has blown up: its energy is not finite");
    return observables_check_speed(s, found.kinetic_energy, error);
}

void checks_collect(Simulation *s, int64_t first_step, int steps)
{
    if (!s->checks.audit)
        return;
    const AuditResult found = audit_collect(s->checks.audit);
    if (found.neighbours > 0)
        s->checks.density = found.neighbours / (4.0 / 3 * PI * pow(s->system->settings.cutoff, 3));
    if (steps > 1)
        watch_lists(&s->checks.watch, s->system, &s->box, s->checks.extent,
                    (ListFindings){first_step, steps, found.inner_steps, found.atoms, found.outer, found.force,
                                   found.inner_atoms, found.inner});
}

Verdict checks_judge(Simulation *s, const RunResult *result, const Box *earlier_box)
{
    // The last step has used its forces up, and moved nothing. They come again from the same rows, halos and mesh, and
    // from the kernels without energies, which made most of the run's steps.
    if (s->forces.nonbonded)
        nonbonded_hold_lists(s->forces.nonbonded);
    s->schedule(s, (StepWork){.step = result->last.step});
    stream_wait(s->streams.local);
    if (s->ranks.role != ROLE_DOMAIN)
        return (Verdict){0};
    checks_collect(s, s->search_step, (int)(result->last.step + 1 - s->search_step));

    // On a CPU, the reference takes the lists' place in memory, so that judging does not raise the run's peak.
    memory_return_large_blocks();
    if (s->forces.nonbonded)
        nonbonded_release_lists(s->forces.nonbonded);
    const RankPlace *place = &s->setup.places[comm_rank(s->ranks.world)];
    const int slots = atoms_home_slots(&s->atoms);
    Snapshot snapshot = {.system = s->system,
                         .comm = s->ranks.domains,
                         .host = place->host,
                         .threads = place->threads,
                         .box = s->box,
                         .earlier_box = *earlier_box,
                         .slots = slots,
                         .id = stream_read_new(s->streams.local, s->atoms.id, slots, sizeof(int)),
                         .topology_index =
                             stream_read_new(s->streams.local, s->atoms.topology_index, slots, sizeof(int)),
                         .xq = stream_read_new(s->streams.local, s->atoms.xq, slots, sizeof(Float4)),
                         .force = stream_read_new(s->streams.local, s->atoms.force, slots, sizeof(Float4)),
                         .at_search = survey_read_start(s->checks.survey),
                         .list_radius = s->setup.plan.outer_radius,
                         .search_interval = settings_minimise(&s->system->settings) ? 0 : s->setup.plan.search_interval,
                         .steps_done = result->steps_done,
                         .first = &result->first,
                         .last = &result->last,
                         .drift = result->drift,
                         .watch = &s->checks.watch};
    domain_origin(s->domain, &s->box, snapshot.origin);
    return verdict_reach(&snapshot);
}
