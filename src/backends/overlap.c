#include "backends/overlap.h"

#include <math.h>

#include "backends/internal.h"
#include "core/clock.h"

// How much of the time between two marks the local forces ran for.
static double beside_local(const double time[MARK_COUNT], OverlapMark begin, OverlapMark end)
{
    return fmax(0, fmin(time[end], time[MARK_LOCAL_END]) - fmax(time[begin], time[MARK_LOCAL_BEGIN]));
}

static void count_forces(OverlapMeter *meter)
{
    const double *time = meter->time;
    meter->force_samples++;
    meter->force_seconds += time[MARK_LOCAL_END] - time[MARK_LOCAL_BEGIN] + time[MARK_NONLOCAL_END] -
                            time[MARK_HALO_END] - beside_local(time, MARK_HALO_END, MARK_NONLOCAL_END);
}

// Counts the last sample, if the device has got that far.
static void collect(Device *device, OverlapMeter *meter)
{
    if (!meter->pending)
        return;
    double *time = meter->time;
    for (int mark = MARK_HALO_BEGIN; mark < MARK_COUNT; mark++)
        if (!event_elapsed(device, meter->events[MARK_STEP], meter->events[mark], &time[mark]))
            return;
    meter->pending = false;
    meter->sums.samples++;
    meter->sums.halo_seconds += time[MARK_HALO_END] - time[MARK_HALO_BEGIN];
    meter->sums.hidden_seconds += beside_local(time, MARK_HALO_BEGIN, MARK_HALO_END);
    count_forces(meter);
}

void overlap_mark(Stream *stream, OverlapMark mark)
{
    Device *device = stream->device;
    OverlapMeter *meter = &device->overlap;
    if (device->info.synchronous) {
        meter->time[mark] = clock_seconds();
        if (mark == MARK_NONLOCAL_END)
            count_forces(meter);
        return;
    }
    meter->due |= mark == MARK_STEP && meter->steps++ % OVERLAP_PERIOD == 1;
    if (mark == MARK_STEP && meter->due && !device->graphs.recording) {
        meter->due = false;
        collect(device, meter);
        meter->sampling = !meter->pending; // if the host is a whole period ahead, skip a sample rather than wait
    }
    if (!meter->sampling)
        return;
    if (!meter->events[mark])
        meter->events[mark] = device_timed_event(device);
    stream_signal(stream, meter->events[mark]);
    meter->pending = mark == MARK_NONLOCAL_END;
    meter->sampling = !meter->pending;
}

OverlapSums overlap_sums(Device *device)
{
    device_wait(device);
    collect(device, &device->overlap);
    return device->overlap.sums;
}

double overlap_take_force_time(Device *device, int samples)
{
    OverlapMeter *meter = &device->overlap;
    overlap_sums(device);
    if (meter->force_samples < samples)
        return 0;
    const double mean = meter->force_seconds / meter->force_samples;
    meter->force_seconds = meter->force_samples = 0;
    return mean;
}
