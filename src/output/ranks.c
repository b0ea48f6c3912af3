#include <inttypes.h>
#include <string.h>

#include "output/log.h"

static int wider(int width, const char *text)
{
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

// The ranks for which a statement holds.
typedef struct {
    int count, first;
} Subjects;

static void note_subject(Subjects *subjects, int rank)
{
    if (subjects->count++ == 0)
        subjects->first = rank;
}

static void print_statement(FILE *file, const char *lead, const char *text, Subjects subjects, const RankPlace *places)
{
    if (subjects.count == 0)
        return;
    fprintf(file, "%s%s (rank %d on %s", lead, text, subjects.first, places[subjects.first].host);
    if (subjects.count > 1)
        fprintf(file, " and %d more", subjects.count - 1);
    fputs(").\n", file);
}

void log_place_warnings(FILE *file, const RankPlace *places, int ranks)
{
    static const char *const texts[WARNING_COUNT] = {
        [WARNING_OVERLAP] = "cores overlap, so busy threads take turns; check -ntomp and the launcher's binding",
        [WARNING_FAR_GPU] = "a GPU is far from its rank's cores, so transfers cross between NUMA nodes",
        [WARNING_IDLE_GPU] = "a GPU is idle: the job sees it, but no rank uses it",
        [WARNING_NO_MPS] = "ranks share a GPU without MPS, so their kernels take turns",
        [WARNING_IDLE_CORES] = "the launcher's binding leaves cores of the node idle; try mpirun --bind-to none",
    };
    Subjects warned[WARNING_COUNT] = {0}, unknown = {0};
    for (int r = 0; r < ranks; r++) {
        for (int w = 0; w < WARNING_COUNT; w++)
            if (places[r].warnings >> w & 1)
                note_subject(&warned[w], r);
        if (places[r].locality_unknown)
            note_subject(&unknown, r);
    }
    for (int w = 0; w < WARNING_COUNT; w++)
        print_statement(file, "Warning: ", texts[w], warned[w], places);
    print_statement(file, "Note: ", "it is unknown which cores are near a GPU, so distance played no part", unknown,
                    places);
}

static void print_pinning(FILE *file, const RankPlace *places, int ranks)
{
    for (Pinning pinning = PINNED; pinning <= UNPINNED_CROWDED; pinning++) {
        Subjects subjects = {0};
        int working = 0;
        for (int r = 0; r < ranks && places[r].role != ROLE_IDLE; r++, working++)
            if (places[r].pinning == pinning)
                note_subject(&subjects, r);
        if (subjects.count == working)
            fprintf(file, "Threads are %s.\n", placement_pinning_text(pinning));
        else
            print_statement(file, "Some threads are ", placement_pinning_text(pinning), subjects, places);
    }
}

void log_hardware(FILE *file, const RankPlace *places, int ranks)
{
    json_t *hosts = json_object();
    int64_t cores = 0, cpus = 0;
    for (const RankPlace *place = places; place < places + ranks; place++)
        if (!json_object_get(hosts, place->host)) {
            json_object_set_new_nocheck(hosts, place->host, json_null());
            cores += place->node_cores;
            cpus += place->node_cpus;
        }
    fprintf(file, "Running on %zu node%s with total %" PRId64 " cores, %" PRId64 " processing units\n\n",
            json_object_size(hosts), json_object_size(hosts) == 1 ? "" : "s", cores, cpus);
    json_decref(hosts);
}

void log_places(FILE *file, const RankPlace *places, int ranks)
{
    static const char *const roles[] = {[ROLE_DOMAIN] = "domain", [ROLE_MESH] = "PME", [ROLE_IDLE] = "idle"};
    int host = wider(0, "Host"), cores = wider(0, "Cores"), numa = wider(0, "NUMA");
    for (int r = 0; r < ranks; r++) {
        host = wider(host, places[r].host);
        cores = wider(cores, places[r].cores);
        numa = wider(numa, places[r].numa);
    }
    fprintf(file, "   Rank  %-*s  Role    Threads  %-*s  %-*s  Device\n", host, "Host", cores, "Cores", numa, "NUMA");
    for (int r = 0; r < ranks; r++) {
        const RankPlace *place = &places[r];
        fprintf(file, "%7d  %-*s  ", r, host, place->host);
        if (place->role == ROLE_IDLE)
            fprintf(file, "%s\n", roles[place->role]);
        else
            fprintf(file, "%-6s  %7d  %-*s  %-*s  %s %d: %s%s%s\n", ranks == 1 ? "all" : roles[place->role],
                    place->threads, cores, place->cores, numa, place->numa, place->backend, place->device_index,
                    place->device, *place->pci ? " at " : "", place_gpu_name(place));
    }
    print_pinning(file, places, ranks);
    log_place_warnings(file, places, ranks);
}

void log_transports(FILE *file, const TransportSummary *transports)
{
    int64_t all = 0;
    for (int t = 0; transport_traits(t); t++)
        all += transports->pairs[t];
    if (all == 0)
        return;
    fprintf(file, "   %-30s = ", "transport");
    bool first = true;
    for (Transport t = 0; transport_traits(t); t++) {
        const int64_t pairs = transports->pairs[t];
        if (pairs == all)
            fputs(transport_traits(t)->name, file);
        else if (pairs > 0 && first)
            fprintf(file, "%s for %" PRId64 " of %" PRId64 " pairs of ranks", transport_traits(t)->name, pairs, all);
        else if (pairs > 0)
            fprintf(file, ", %s for %" PRId64, transport_traits(t)->name, pairs);
        first &= pairs == 0;
    }
    fprintf(file, "\n   %-30s = %s\n", "reason for the transport", transports->reason);
    for (Transport t = 0; transport_traits(t); t++)
        if (transports->pairs[t] > 0 && transport_traits(t)->through_host)
            fprintf(file, "   %s %-*s = %" PRId64 " of %" PRId64 " pairs of ranks\n", transport_traits(t)->name,
                    29 - (int)strlen(transport_traits(t)->name), "in shared memory", transports->shared_pairs,
                    transports->pairs[t]);
    if (*transports->sharing_refused)
        fprintf(file, "   %-30s = %s\n", "shared memory refused", transports->sharing_refused);
}

void log_lost_sharing(FILE *file, const TransportSummary *transports)
{
    if (*transports->sharing_lost)
        fprintf(file, "Shared memory ran out during the run, so MPI carried some of its messages: %s.\n\n",
                transports->sharing_lost);
}

void log_overlap(FILE *file, const Overlap *overlap)
{
    if (*overlap->why_not)
        fprintf(file, "Halo overlap: not measurable, because %s.\n\n", overlap->why_not);
    else
        fprintf(file,
                "Halo overlap: %.1f%% of the position halo's %.1f us was hidden behind the local pair kernel\n"
                "              (%.1f%% on the worst rank; %" PRId64 " samples).\n\n",
                100 * overlap->hidden, 1e6 * overlap->halo_seconds, 100 * overlap->least_hidden, overlap->samples);
}
