// Linked into the program, this makes the folder `start` stand in for /sys, and puts `stop` in its place as the timed
// window ends.
#include <stdio.h>

#include "node/meters.h"
#include "support/wrap.h"

static bool reads_node;

WRAP(meters_create);
Meters *wrapped_meters_create(const Comm *comm, const DeviceInfo *device, MeterSources sources)
{
    WRAPPER_RAN(meters_create);
    reads_node = comm_rank(comm) == 0;
    sources.sysfs = "start";
    return real_meters_create(comm, device, sources);
}

WRAP(meters_stop);
void wrapped_meters_stop(Meters *meters, EnergyUse uses[PART_COUNT])
{
    WRAPPER_RAN(meters_stop);
    if (reads_node && (rename("start", "past") != 0 || rename("stop", "start") != 0))
        error_abort("the folders start and stop are missing");
    real_meters_stop(meters, uses);
}
