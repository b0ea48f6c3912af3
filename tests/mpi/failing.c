// Linked into the program, this gives every rank the adversary for a device, which has streams as a GPU does. With
// FAULT=error or FAULT=kill in a rank's environment, its device fails or its process dies in the middle of the run.
// The file `fault` gets the time and the process.
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "backends/backend.h"
#include "devices/adversary.h"
#include "support/wrap.h"

enum { GOOD_LAUNCHES = 150 };

// ---- The worst of launchers: it is busy when the fault comes, and drops what it has not read when the job ends. ----

static void resume_launcher(int signal)
{
    kill(getppid(), SIGCONT);
}

static void stall_launcher(void)
{
    kill(getppid(), SIGSTOP);
    signal(SIGALRM, resume_launcher);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
}

int MPI_Abort(MPI_Comm comm, int status)
{
    char unread[4096];
    const int pipe = open("/proc/self/fd/2", O_RDONLY | O_NONBLOCK);
    while (read(pipe, unread, sizeof unread) > 0) {
    }
    resume_launcher(SIGALRM);
    return PMPI_Abort(comm, status);
}

// ---- The device ----

static void launch(Context *context, void *stream, void *kernel, int teams, const void *args)
{
    static int launches;
    const char *fault = getenv("FAULT");
    if (!fault || ++launches < GOOD_LAUNCHES) {
        adversary_backend.launch(context, stream, kernel, teams, args);
        return;
    }
    FILE *record = fopen("fault", "w");
    fprintf(record, "%lld %d\n", (long long)time(NULL), getpid());
    fclose(record);
    if (strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    stall_launcher();
    context_fail(context, "the device has fallen off the bus");
}

WRAP(device_open);
Device *wrapped_device_open(const Backend *backend, int index, int threads, Error *error)
{
    WRAPPER_RAN(device_open);
    static Backend failing;
    failing = adversary_backend;
    failing.launch = launch;
    return real_device_open(&failing, index, threads, error);
}
