// Writes what it has measured to probe.json. With HALYARD_PROBE_ONLY, the run then ends, without a verdict.
#include "smpi/probe.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "comm/internal.h"
#include "core/memory.h"
#include "md/rank.h"

// The first step has energies, and in the next the ranks fall into their rhythm.
enum { FIRST_TIMED = 2, TIMED = 2 };

// ---- The simulated machine ----

WRAP(gethostname);
int wrapped_gethostname(char *name, size_t room)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(host, &(int){0});
    snprintf(name, room, "%s", host);
    return 0;
}

// SMPI's messages move without being polled.
WRAP(device_set_poll);
void wrapped_device_set_poll(Device *device, void (*poll)(void *data), void *data)
{
    (void)device, (void)poll, (void)data;
}

// SMPI's own takes a time that grows with the square of the requests.
WRAP(MPI_Waitall);
int wrapped_MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    for (int n = 0; n < count; n++)
        MPI_Wait(&requests[n], statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[n]);
    return MPI_SUCCESS;
}

// A run begins with short-lived lists and wide bricks. This one begins as a long run goes on.
WRAP(outlook_begin);
Outlook wrapped_outlook_begin(const Plan *plan, const System *system)
{
    Outlook outlook = real_outlook_begin(plan, system);
    outlook.steps = outlook.lifetime = plan->search_interval;
    outlook.settled = true;
    return outlook;
}

// ---- Messages ----

static const Simulation *timed; // during the timed steps

static struct {
    double messages, bytes;
} sent[2]; // inside this rank's node, and to others

static bool is_on_this_node(MPI_Comm comm, int rank)
{
    MPI_Group group, world;
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(timed->ranks.world->mpi, &world);
    int other = 0;
    MPI_Group_translate_ranks(group, 1, &rank, world, &other);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    const RankPlace *places = timed->setup.places;
    return strcmp(places[other].host, places[comm_rank(timed->ranks.world)].host) == 0;
}

WRAP(MPI_Isend);
int wrapped_MPI_Isend(const void *data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
                      MPI_Request *request)
{
    if (timed) {
        const int path = !is_on_this_node(comm, rank);
        int size = 0;
        MPI_Type_size(type, &size);
        sent[path].messages += 1.0 / TIMED;
        sent[path].bytes += (double)count * size / TIMED;
    }
    return real_MPI_Isend(data, count, type, rank, tag, comm, request);
}

// ---- Steps ----

// The step before a search has an exchange of its own, for the audit of the lists.
WRAP(search_everything);
bool wrapped_search_everything(Simulation *s, int64_t step, int *votes, Error *error)
{
    if (step > 0 && step <= FIRST_TIMED + TIMED + 1)
        error_abort("a search comes too near the steps that are to be timed");
    return real_search_everything(s, step, votes, error);
}

static json_t *traffic_record(int path)
{
    return json_pack("{sf sf}", "messages", sent[path].messages, "bytes", sent[path].bytes);
}

// `seconds` is the mean over the ranks, which all keep the same pace.
static void report(const Simulation *s, double seconds)
{
    const Comm *working = s->ranks.working;
    comm_sum(working, &seconds, 1);
    comm_sum(working, (double *)sent, sizeof sent / sizeof(double));
    const Division *division = &s->setup.division;
    const int *domains = division->domains;
    json_t *record =
        json_pack("{sf s[iii] si s{so so} so}", "step_seconds", seconds / comm_size(working), "domains", domains[0],
                  domains[1], domains[2], "pme_ranks", division->mesh_ranks, "traffic", "inside_nodes",
                  traffic_record(0), "between_nodes", traffic_record(1), "rates", work_measured_rates(working));
    if (comm_rank(working) == 0 && json_dump_file(record, "probe.json", JSON_INDENT(2)) != 0)
        error_abort("cannot write probe.json");
    json_decref(record);
    if (comm_rank(working) == 0 && getenv("HALYARD_PROBE_ONLY"))
        _exit(0); // the simulated ranks are all one process
}

WRAP(step_advance);
void wrapped_step_advance(Simulation *s, StepWork work)
{
    static double start;
    if (work.step == FIRST_TIMED) {
        timed = s;
        start = MPI_Wtime();
    } else if (work.step == FIRST_TIMED + TIMED) {
        timed = NULL;
        report(s, (MPI_Wtime() - start) / TIMED);
    }
    work_charge(work.step > 0 && work.step < FIRST_TIMED + TIMED ? &s->atoms : NULL);
    real_step_advance(s, work);
    work_charge(NULL);
}
