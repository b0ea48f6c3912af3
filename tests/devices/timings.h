// The first rows of a device's timings, in an array of the test's own.
#pragma once

#include <stdlib.h>

#include "backends/device.h"

// Returns how many the device has.
static inline int first_timings(Device *device, DeviceTiming *rows, int room)
{
    int count = 0;
    DeviceTiming *all = device_timings(device, &count);
    for (int row = 0; row < room; row++)
        rows[row] = row < count ? all[row] : (DeviceTiming){0};
    free(all);
    return count;
}
