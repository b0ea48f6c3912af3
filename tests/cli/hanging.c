// Linked into the program, this makes a rank hang at the place that HANG names in its environment. The rank first
// writes its process's id to the file that HANG_NOTE names.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "md/simulation.h"
#include "node/placement.h"

// A rank that is `frozen` stops with all its threads, as on a node that no longer answers.
static void hang_at(const char *place)
{
    const char *wanted = getenv("HANG"), *path = getenv("HANG_NOTE");
    FILE *note = wanted && path && strcmp(wanted, place) == 0 ? fopen(path, "w") : NULL;
    if (!note)
        return;
    fprintf(note, "%d", (int)getpid());
    fclose(note);
    if (strcmp(place, "frozen") == 0)
        raise(SIGSTOP);
    for (;;)
        pause();
}

int __real_backend_device_count(const Backend *backend, Error *error);
Device *__real_placement_open(const RankPlace *place, const Backend *named, Error *error);
bool __real_simulation_run(Simulation *simulation, const Observer *observer, RunResult *result, Error *error);

int __wrap_backend_device_count(const Backend *backend, Error *error)
{
    hang_at("driver");
    return __real_backend_device_count(backend, error);
}

Device *__wrap_placement_open(const RankPlace *place, const Backend *named, Error *error)
{
    hang_at("set_up");
    return __real_placement_open(place, named, error);
}

bool __wrap_simulation_run(Simulation *simulation, const Observer *observer, RunResult *result, Error *error)
{
    hang_at("frozen");
    hang_at("steps");
    const bool ran = __real_simulation_run(simulation, observer, result, error);
    hang_at("verdict");
    return ran;
}
