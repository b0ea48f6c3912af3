// The search of the gromacs workload, which the host's threads make while the GPU waits. The positions come to the
// host, and the atoms and the lists go back as each is ready.
#include "core/memory.h"
#include "md/gromacs.h"

static void wait_for_uploads(const GromacsRank *g)
{
    stream_wait(g->streams.local);
    for (Locality locality = LOCAL_LIST; locality <= NONLOCAL_LIST && g->lists[locality]; locality++)
        stream_wait(g->lists[locality]);
}

static void connect_pulses(const Simulation *s)
{
    GromacsRank *g = s->gromacs;
    g->pulse_count = domain_pulses(s->domain);
    for (; g->pulses_made < g->pulse_count; g->pulses_made++) {
        RESIZE(g->pulses, g->pulses_made + 1);
        g->pulses[g->pulses_made] = exchange_create(s->device, s->streams.nonlocal, s->ranks.domains, s->ranks.routes);
    }
    for (int pulse = 0; pulse < g->pulse_count; pulse++)
        domain_connect_pulse(s->domain, s->streams.local, &s->atoms, pulse, g->pulses[pulse]);
}

// The pairs' stream may still be clearing the last step's forces, and a search that was given up may still be
// uploading.
bool gromacs_sort_and_search(Simulation *s, Error *error)
{
    const GromacsRank *g = s->gromacs;
    const ClusterPairs *pairs = g->pairs;
    Atoms *on_host = g->mirror->host.atoms;
    mirror_fetch_state(g->mirror);
    stream_wait(g->streams.pairs);
    wait_for_uploads(g);

    UnsortedAtoms unsorted;
    if (!domain_repartition(s->domain, &s->box, on_host, &unsorted, error))
        return false;
    cluster_atoms_sort(pairs->atoms, &unsorted, s->system, pairs->host_tables.topology, &s->box, pairs->outer_radius);
    domain_settle(s->domain, on_host);
    mirror_upload_atoms(g->mirror);
    cluster_atoms_upload(pairs->atoms, g->streams.local);
    for (Locality locality = LOCAL_LIST; locality <= NONLOCAL_LIST && g->lists[locality]; locality++)
        cluster_list_search(pairs->lists[locality], g->lists[locality], &pairs->host_tables);
    connect_pulses(s);
    return true;
}

bool gromacs_assign_listed(Simulation *s, Error *error)
{
    const GromacsRank *g = s->gromacs;
    const MirrorSide *host = &g->mirror->host, *gpu = &g->mirror->gpu;
    const bool ok = (!g->host_listed || listed_assign(g->host_listed, host->stream, host->atoms, error)) &&
                    (!g->gpu_listed || listed_assign(g->gpu_listed, gpu->stream, gpu->atoms, error));
    wait_for_uploads(g);
    return ok;
}
