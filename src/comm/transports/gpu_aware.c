// MPI is given the device's own buffers, which it then treats as addresses.
#include <stdio.h>
#include <stdlib.h>

#include "comm/transports/internal.h"
#include "core/memory.h"

// Extensions of MPICH and of Open MPI. They are weak so that the library that runs answers, if it can.
// NOLINTNEXTLINE(readability-redundant-declaration)
extern int MPIX_GPU_query_support(int gpu_type, int *is_supported) __attribute__((weak));
extern int MPIX_Query_cuda_support(void) __attribute__((weak)); // NOLINT(readability-redundant-declaration)
extern int MPIX_Query_rocm_support(void) __attribute__((weak)); // NOLINT(readability-redundant-declaration)

// By PointerKind.
static const struct {
    const char *name, *refusal;
    int in_mpich;
    int (*ask_open_mpi)(void);
} apis[] = {
    [POINTERS_CUDA] = {"CUDA", "this MPI does not report support for CUDA", 0, MPIX_Query_cuda_support},
    [POINTERS_HIP] = {"ROCm", "this MPI does not report support for ROCm", 2, MPIX_Query_rocm_support},
    [POINTERS_LEVEL_ZERO] = {"Level Zero", "this MPI does not report support for Level Zero", 1, NULL},
};

// MPICH has Open MPI's question for CUDA too, but before version 4 that can abort.
static bool mpi_reports_support(PointerKind kind)
{
    int supported = 0;
    if (MPIX_GPU_query_support)
        return MPIX_GPU_query_support(apis[kind].in_mpich, &supported) == MPI_SUCCESS && supported;
    return apis[kind].ask_open_mpi && apis[kind].ask_open_mpi();
}

// An MPI that does not know device pointers crashes on them, so it is asked before it is tested, unless the user
// vouches for it.
static const char *obstacle_to_gpu_aware(const Device *device, bool forced)
{
    const DeviceInfo *info = device_info(device);
    if (info->host_addressable)
        return NULL;
    if (info->pointers == POINTERS_NONE)
        return "MPI cannot take the buffers of an OpenCL device";
    return forced || mpi_reports_support(info->pointers) ? NULL : apis[info->pointers].refusal;
}

// Each rank sends to those 1, 2, 4... places on, which takes in its own node and others. MPI has different protocols
// for short and long messages, so both are tried.
static bool gpu_aware_works(Device *device, Stream *stream, const Comm *able)
{
    enum { SHORT = 4, LONG = 1 << 16, WORDS = SHORT + LONG };
    int *words = NEW(int, WORDS);
    for (int w = 0; w < WORDS; w++)
        words[w] = ~(able->rank ^ w);
    int *outbox = DEVICE_TABLE(device, words, WORDS), *inbox = DEVICE_TABLE(device, words, WORDS);
    stream_wait(stream); // which ends the run if the device has failed
    // An MPI may report support that the network library under it lacks.
    if (able->rank == 0 && able->size > 1 && !device_info(device)->host_addressable)
        fprintf(stderr,
                "Note: testing MPI with GPU memory. If the job crashes here, MPI or its UCX lacks %s support; use "
                "-transport staged.\n",
                apis[device_info(device)->pointers].name);
    MPI_Barrier(able->mpi);
    bool intact = true;
    for (int distance = 1; distance < able->size; distance *= 2) {
        const int to = (able->rank + distance) % able->size, from = (able->rank + able->size - distance) % able->size;
        for (int first = 0, count = SHORT; first < WORDS; first += count, count = LONG)
            MPI_Sendrecv(outbox + first, count, MPI_INT, to, TAG_TEST, inbox + first, count, MPI_INT, from, TAG_TEST,
                         able->mpi, MPI_STATUS_IGNORE);
        stream_read(stream, words, inbox, 0, WORDS * sizeof *words);
        for (int w = 0; w < WORDS; w++)
            intact &= words[w] == ~(from ^ w);
    }
    free(words);
    return intact;
}

// Routes the pairs whose two ends can do without staging.
static bool test(TransportChoice *choice, Error *error)
{
    const Comm *comm = choice->comm;
    const char *obstacle = obstacle_to_gpu_aware(choice->device, choice->wanted || getenv("GMX_FORCE_GPU_AWARE_MPI"));
    Error why = {0};
    Comm *able = comm_subset(comm, !obstacle);
    if (able && !comm_agree(able, gpu_aware_works(choice->device, choice->stream, able), &why))
        obstacle = "a test message that MPI took from a device arrived damaged";
    comm_destroy(able);

    bool *works = NEW(bool, comm->size);
    comm_share(comm, &(bool){!obstacle}, works, sizeof *works);
    for (int r = 0; r < comm->size; r++)
        if (choice->routes[r] == TRANSPORT_AUTO && works[r] && !obstacle)
            choice->routes[r] = choice->tested;
    free(works);
    const bool all = comm_agree(comm, !obstacle || error_set(&why, STATUS_BAD_INPUT, "%s", obstacle), &why);
    snprintf(choice->reason, sizeof choice->reason, "%.120s",
             !all                                            ? why.message
             : device_info(choice->device)->host_addressable ? "a CPU's buffers are host memory, and need no staging"
                                                             : "MPI delivered test messages from the devices intact");
    return all || !choice->wanted ||
           error_set(error, STATUS_BAD_INPUT, "-transport gpu-aware is not available: %s", why.message);
}

static void expect(LinkGroup *group)
{
    FOR_LINKS (link, group)
        links_receive(group, link, group->buffers->inbox + link->first, link->count, links_request(group));
}

static void send_all(LinkGroup *group)
{
    FOR_LINKS (link, group)
        links_send(group, link, group->buffers->outbox + link->first, link->count);
}

const TransportType gpu_aware_transport = {.traits = {"gpu-aware", "gpu_aware_pairs"},
                                           .test = test,
                                           .expect = expect,
                                           .send = send_all,
                                           .arrived = links_test,
                                           .end = links_wait};
