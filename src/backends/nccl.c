#include "backends/nccl.h"

#include <dlfcn.h>
#include <string.h>

#include "backends/internal.h"
#include "core/memory.h"

enum { NCCL_FLOAT = 7 };

// Each call returns 0 for success.
static struct {
    int (*new_id)(NcclId *id);
    int (*join)(NcclGroup **group, int ranks, NcclId id, int rank);
    int (*leave)(NcclGroup *group);
    int (*begin)(void);
    int (*end)(void);
    int (*send)(void *start, size_t count, int type, int rank, NcclGroup *group, void *stream);
    int (*receive)(void *start, size_t count, int type, int rank, NcclGroup *group, void *stream);
    const char *(*describe)(int status);
} nccl;

bool nccl_load(const Device *device, Error *error)
{
    if (!device->backend->nccl)
        return error_set(error, STATUS_BAD_INPUT, "it needs the cuda or the hip back end, not %s",
                         device->backend->name);
    const struct {
        const char *name;
        void *pointer;
    } symbols[] = {{"ncclGetUniqueId", (void *)&nccl.new_id}, {"ncclCommInitRank", (void *)&nccl.join},
                   {"ncclCommDestroy", (void *)&nccl.leave},  {"ncclGroupStart", (void *)&nccl.begin},
                   {"ncclGroupEnd", (void *)&nccl.end},       {"ncclSend", (void *)&nccl.send},
                   {"ncclRecv", (void *)&nccl.receive},       {"ncclGetErrorString", (void *)&nccl.describe}};
    void *library = dlopen(device->backend->nccl, RTLD_LAZY);
    for (int n = 0; n < LENGTH(symbols); n++) {
        void *address = library ? dlsym(library, symbols[n].name) : NULL;
        if (!address)
            return error_set(error, STATUS_BAD_INPUT, "its library is missing or too old (%s)", dlerror());
        memcpy(symbols[n].pointer, (const void *)&address, sizeof address);
    }
    return true;
}

static bool check(const char *call, int status, Error *error)
{
    return status == 0 ||
           error_set(error, STATUS_FAILED, "NCCL error %d in %s: %s", status, call, nccl.describe(status));
}

bool nccl_new_id(NcclId *id, Error *error)
{
    return check("ncclGetUniqueId", nccl.new_id(id), error);
}

NcclGroup *nccl_join(NcclId id, int rank, int ranks, Error *error)
{
    NcclGroup *group = NULL;
    return check("ncclCommInitRank", nccl.join(&group, ranks, id, rank), error) ? group : NULL;
}

// The library would wait for ever for the graphs that hold its work.
void nccl_leave(Device *device, NcclGroup *group)
{
    device_wait(device);
    graph_forget_all(device);
    nccl.leave(group);
}

void stream_transfer(Stream *stream, NcclGroup *group, const NcclMessage *messages, int count)
{
    if (count == 0)
        return;
    trace_begin_call(stream, "Messages between devices");
    call_make((Call){CALL_TRANSFER, count, stream, .to = group, .bytes = count * sizeof *messages}, messages);
    trace_end_call(stream);
}

void nccl_dispatch(const Call *call, const void *messages)
{
    Error error;
    bool ok = check("ncclGroupStart", nccl.begin(), &error);
    for (const NcclMessage *message = messages, *end = message + call->value; ok && message < end; message++) {
        const int status = (message->leaves ? nccl.send : nccl.receive)(
            message->start, message->floats, NCCL_FLOAT, message->rank, call->to, call->stream->object.handle);
        ok = check(message->leaves ? "ncclSend" : "ncclRecv", status, &error);
    }
    if (!ok || !check("ncclGroupEnd", nccl.end(), &error))
        context_fail(&call->stream->device->context, "%s", error.message);
}
