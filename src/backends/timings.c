// Where a device's time goes. A synchronous device has every call timed by the host's clock. On any other, a pair of
// events costs as much as a small kernel, so only a sample of the calls gets one.
#include "backends/internal.h"

#include <stdio.h>
#include <string.h>

#include "core/clock.h"
#include "core/memory.h"

// A prime, so that the samples do not fall in step with searches, pruning or energy steps.
enum { SAMPLE_PERIOD = 61 };

void meter_attach(Device *device, Meter *meter, const char *label)
{
    DeviceTiming row = {0};
    snprintf(row.label, sizeof row.label, "%s", label);
    while (meter->row < device->row_count && strcmp(device->rows[meter->row].label, row.label) != 0)
        meter->row++;
    if (meter->row == device->row_count) {
        RESIZE(device->rows, device->row_count + 1);
        device->rows[device->row_count++] = row;
    }
    if (!device->info.synchronous) {
        meter->start = device_timed_event(device);
        meter->stop = device_timed_event(device);
    }
    meter->attached = true;
    meter->next = device->meters;
    device->meters = meter;
}

bool event_elapsed(Device *device, const Event *start, const Event *stop, double *seconds)
{
    return !device->context.failed &&
           device->backend->elapsed(&device->context, start->object.handle, stop->object.handle, seconds);
}

// Counts the last sample, if the device has got that far.
static void collect(Device *device, Meter *meter)
{
    double seconds = 0;
    if (!meter->pending || !event_elapsed(device, meter->start, meter->stop, &seconds))
        return;
    meter->timed_seconds += seconds;
    meter->timed_calls++;
    meter->pending = false;
}

static void add_to_row(Device *device, Meter *meter, DeviceTiming *row)
{
    collect(device, meter);
    if (meter->timed_calls == 0)
        return;
    row->calls += meter->calls;
    row->seconds += meter->timed_seconds / (double)meter->timed_calls * (double)meter->calls;
}

void meter_detach(Device *device, Meter *meter)
{
    add_to_row(device, meter, &device->rows[meter->row]);
    Meter **link = &device->meters;
    while (*link != meter)
        link = &(*link)->next;
    *link = meter->next;
    if (meter->start)
        device_free_object(device, &meter->start->object);
    if (meter->stop)
        device_free_object(device, &meter->stop->object);
}

double meter_begin(Stream *stream, Meter *meter)
{
    trace_begin_call(stream, stream->device->rows[meter->row].label);
    if (stream->device->info.synchronous)
        return clock_seconds();
    if (meter->calls_to_sample == 0) {
        collect(stream->device, meter);
        if (meter->pending) // the host is a whole period ahead: skip a sample rather than wait
            meter->calls_to_sample = SAMPLE_PERIOD;
        else
            stream_signal(stream, meter->start);
    }
    return 0;
}

void meter_end(Stream *stream, Meter *meter, double began)
{
    trace_end_call(stream);
    meter->calls++;
    if (stream->device->info.synchronous) {
        meter->timed_seconds += clock_seconds() - began;
        meter->timed_calls++;
        return;
    }
    if (meter->calls_to_sample == 0) {
        stream_signal(stream, meter->stop);
        meter->pending = true;
        meter->calls_to_sample = SAMPLE_PERIOD;
    }
    meter->calls_to_sample--;
}

DeviceTiming *device_timings(Device *device, int *count)
{
    DeviceTiming *rows = NEW(DeviceTiming, device->row_count);
    for (*count = 0; *count < device->row_count; ++*count)
        rows[*count] = device->rows[*count];
    device_wait(device);
    for (Meter *meter = device->meters; meter; meter = meter->next)
        add_to_row(device, meter, &rows[meter->row]);
    return rows;
}

void device_reset_timings(Device *device)
{
    device->graphs.untimed = 0;
    device->overlap.steps = 0;
    device->overlap.pending = false;
    device->overlap.sums = (OverlapSums){0};
    for (int row = 0; row < device->row_count; row++) {
        device->rows[row].calls = 0;
        device->rows[row].seconds = 0;
    }
    for (Meter *meter = device->meters; meter; meter = meter->next)
        *meter = (Meter){
            .next = meter->next, .attached = true, .row = meter->row, .start = meter->start, .stop = meter->stop};
}
