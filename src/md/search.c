// The search, at which the ranks also learn of each other's failures and wishes. It runs on the local stream, which
// has waited for the other two at the end of the last step.
#include "backends/trace.h"
#include "md/rank.h"

// Whatever the domains lack of a listed term or of a site's atoms shows before any force is computed, so they can reach
// further and try again.
static bool search_domain(Simulation *s, Error *error)
{
    for (;;) {
        if (!s->workload->sort_and_search(s, error))
            return false;
        domain_connect(s->domain, s->streams.local, &s->atoms, s->forces.halo, s->dynamics.constraint_halo);
        const bool assigned = comm_agree(s->ranks.domains,
                                         update_assign(s->dynamics.update, &s->atoms, error) &&
                                             sites_assign(s->dynamics.sites, &s->atoms, error),
                                         error);
        if (assigned && s->workload->assign_listed(s, error))
            break;
        if (assigned ? !planning_widen_halo(s) : !domain_widen_constraint_halo(s->domain))
            return false;
    }
    survey_begin(s->checks.survey, &s->atoms);
    return true;
}

// Learns from the lists that have just served `steps` steps, and plans for the next.
static bool review(Simulation *s, int64_t step, int steps, Error *error)
{
    Conditions measured = {0};
    const double cutoff = s->system->settings.cutoff;
    if (!comm_agree(s->ranks.working, checks_survey(s, step, &measured, error), error) ||
        !planning_follow(s, &measured, steps, error))
        return false;
    tuning_review(s, steps);
    gpu_tuning_review(s, steps);
    if (steps > 1 && s->system->settings.cutoff == cutoff) // with another cut-off, the two lists do not compare
        checks_audit(s, AUDIT_OLD_OUTER);
    return true;
}

bool search_everything(Simulation *s, int64_t step, int *votes, Error *error)
{
    if (!mesh_check(s, step, error))
        return false;
    Error cause;
    trace_begin("Search");
    const int steps = (int)(step - s->search_step);
    const bool ok =
        (steps == 0 || review(s, step, steps, &cause)) && (s->ranks.role == ROLE_MESH || search_domain(s, &cause));
    if (!ok)
        error_set(error, cause.status, "at step %lld, %s", (long long)step, cause.message);
    if (ok && steps > 0) {
        checks_audit(s, AUDIT_NEW_OUTER);
        checks_collect(s, s->search_step, steps);
    }
    s->search_step = step;

    double wishes[VOTE_BITS + 1] = {[VOTE_BITS] = !ok};
    for (int bit = 0; bit < VOTE_BITS; bit++)
        wishes[bit] = *votes >> bit & 1;
    comm_max(s->ranks.working, wishes, VOTE_BITS + 1);
    for (int bit = 0; bit < VOTE_BITS; bit++)
        *votes |= (int)wishes[bit] << bit;
    if (wishes[VOTE_BITS] == 0)
        mesh_define(s);
    s->tuner.search_end = clock_seconds();
    trace_end();
    return wishes[VOTE_BITS] == 0 || comm_agree(s->ranks.working, ok, error);
}
