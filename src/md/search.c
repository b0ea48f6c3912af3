// The search, at which the ranks also learn of each other's failures and wishes. It runs on the local stream, which
// has waited for the other two at the end of the last step.
#include "backends/trace.h"
#include "core/memory.h"
#include "md/rank.h"

typedef struct {
    int votes;
    bool ok;
} Report;

// Whatever the domains lack of a listed term or of a site's atoms shows before any force is computed, so they can reach
// further and try again.
static bool search_domain(Simulation *s, Error *error)
{
    for (;;) {
        AtomBatch batch;
        if (!domain_repartition(s->domain, &s->box, &s->atoms, &batch, error))
            return false;
        nonbonded_sort(s->nonbonded, &batch, &s->box, &s->atoms);
        nonbonded_search(s->nonbonded, &s->atoms);
        domain_settle(s->domain, &s->atoms, s->halo, s->guests);
        const bool assigned = comm_agree(
            s->domains, update_assign(s->update, &s->atoms, error) && sites_assign(s->sites, &s->atoms, error), error);
        if (assigned && listed_assign(s->listed, s->local, &s->atoms, error))
            break;
        if (assigned ? !planning_widen_halo(s) : !domain_widen_guests(s->domain))
            return false;
    }
    survey_begin(s->survey, &s->atoms);
    return true;
}

// Learns from the lists that have just served `steps` steps, and plans for the next.
static bool review(Simulation *s, int64_t step, int steps, Error *error)
{
    Conditions measured = {0};
    const double cutoff = s->system->settings.cutoff;
    if (!comm_agree(s->working, checks_survey(s, step, &measured, error), error) ||
        !planning_follow(s, &measured, steps, error))
        return false;
    tuning_review(s, steps);
    if (steps > 1 && s->system->settings.cutoff == cutoff) // with another cut-off, the two lists do not compare
        checks_audit(s, AUDIT_OLD_OUTER);
    return true;
}

bool search_everything(Simulation *simulation, int64_t step, int *votes, Error *error)
{
    if (!mesh_check(simulation, step, error))
        return false;
    Error cause;
    trace_begin("Search");
    const int steps = (int)(step - simulation->search_step);
    Report own = {.votes = *votes, .ok = steps == 0 || review(simulation, step, steps, &cause)};
    own.ok = own.ok && (simulation->role == ROLE_MESH || search_domain(simulation, &cause));
    if (!own.ok)
        error_set(error, cause.status, "at step %lld, %s", (long long)step, cause.message);
    if (own.ok && steps > 0) {
        checks_audit(simulation, AUDIT_NEW_OUTER);
        checks_collect(simulation, simulation->search_step, steps);
    }
    simulation->search_step = step;

    const int ranks = comm_size(simulation->working);
    Report *reports = NEW(Report, ranks);
    comm_share(simulation->working, &own, reports, sizeof own);
    bool all_ok = true;
    for (int r = 0; r < ranks; r++) {
        all_ok &= reports[r].ok;
        *votes |= reports[r].votes;
    }
    if (all_ok)
        mesh_define(simulation);
    free(reports);
    simulation->tuner.search_end = clock_seconds();
    trace_end();
    return all_ok || comm_agree(simulation->working, own.ok, error);
}
