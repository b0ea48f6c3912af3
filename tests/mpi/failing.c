// Linked into the program, this gives every rank the adversary for a device, which has streams as a GPU does. With
// FAULT=error or FAULT=kill in a rank's environment, its device fails or its process dies in the middle of the run.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "backends/backend.h"
#include "devices/adversary.h"

enum { GOOD_LAUNCHES = 150 };

static void launch(Context *context, void *stream, void *kernel, int teams, const void *args)
{
    static int launches;
    const char *fault = getenv("FAULT");
    if (!fault || ++launches < GOOD_LAUNCHES) {
        adversary_backend.launch(context, stream, kernel, teams, args);
        return;
    }
    fprintf(stderr, "fault at %lld in process %d\n", (long long)time(NULL), getpid());
    if (strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    context_fail(context, "the device has fallen off the bus");
}

Device *__real_device_open(const Backend *backend, int index, int threads, Error *error);

Device *__wrap_device_open(const Backend *backend, int index, int threads, Error *error)
{
    static Backend failing;
    failing = adversary_backend;
    failing.launch = launch;
    return __real_device_open(&failing, index, threads, error);
}
