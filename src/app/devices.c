#include "app/agreement.h"
#include "app/commands.h"
#include "core/memory.h"
#include "node/placement.h"
#include "output/log.h"

static void list_backend(const Backend *backend)
{
    Error why = {0};
    const int count = backend_device_count(backend, &why);
    if (count == 0)
        printf("%-7s no device: %s\n", backend_name(backend), why.message);
    for (int d = 0; d < count; d++) {
        const DeviceInfo info = backend_device_info(backend, d);
        printf("%-7s %d: %s, %d %s, %.1f GiB\n", backend_name(backend), d, info.name, info.processors,
               info.gpu ? "multiprocessors" : "threads", (double)info.memory / (1 << 30));
    }
}

bool command_devices(const Options *options, const Comm *world, Error *error)
{
    if (!agree_on_flags(options, world, world, error))
        return false;
    const bool prints = comm_rank(world) == 0;
    for (int b = 0; prints && backend_at(b); b++)
        list_backend(backend_at(b));

    RankPlace *places = NEW(RankPlace, comm_size(world));
    const bool ok = placement_choose(&options->run.placement, world, true, places, error);
    if (ok && prints) {
        printf("\nWhere the ranks would run an input with PME. Without -npme, the input decides the roles.\n");
        log_places(stdout, places, comm_size(world));
    }
    free(places);
    return ok;
}
