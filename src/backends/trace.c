#include "backends/trace.h"

#include <stdio.h>
#ifdef HALYARD_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

#include "backends/internal.h"
#include "core/clock.h"
#include "core/memory.h"

enum { MAX_DEPTH = 8, CLOCK_TRIES = 8 };

// One moment on both the device's clock and the host's.
typedef struct {
    Event *event;
    double time;
} Instant;

static struct {
    Span *spans;
    int count, room;
    double until;
    Instant origin;
    Event **events; // two for each span, on a device that the host's clock cannot time
    int queued;     // the span of the call that is being queued
    int depth;
    struct {
        const char *name;
        double begin;
    } open[MAX_DEPTH];
} trace;

bool trace_is_recording(void)
{
    return trace.count < trace.room;
}

static void add_span(const char *track, const char *name, double begin)
{
    Span *span = &trace.spans[trace.count++];
    *span = (Span){.begin = begin, .end = trace.until = clock_seconds()};
    snprintf(span->track, sizeof span->track, "%.15s", track);
    snprintf(span->name, sizeof span->name, "%s", name);
}

void trace_begin(const char *name)
{
#ifdef HALYARD_CUDA
    nvtxRangePushA(name);
#endif
    trace.open[trace.depth].name = name;
    trace.open[trace.depth++].begin = trace_is_recording() ? clock_seconds() : 0;
}

void trace_end(void)
{
#ifdef HALYARD_CUDA
    nvtxRangePop();
#endif
    trace.depth--;
    if (trace_is_recording() && trace.open[trace.depth].begin > 0)
        add_span("host", trace.open[trace.depth].name, trace.open[trace.depth].begin);
}

void trace_begin_call(Stream *stream, const char *label)
{
    trace.queued = trace_is_recording() ? trace.count : -1;
    if (trace.queued >= 0) {
        add_span(stream->name, label, clock_seconds());
        if (!stream->device->info.synchronous) {
            trace.spans[trace.queued].end = 0; // until trace_stop asks the events
            stream_signal(stream, trace.events[2 * trace.queued]);
        }
    }
    trace_begin(label);
}

void trace_end_call(Stream *stream)
{
    if (trace.queued >= 0 && !stream->device->info.synchronous)
        stream_signal(stream, trace.events[2 * trace.queued + 1]);
    else if (trace.queued >= 0)
        trace.spans[trace.queued].end = clock_seconds();
    trace_end();
}

// An idle device signals an event some time between the call and the end of the wait. The quickest try says when.
static Instant find_instant(Device *device)
{
    Instant best = {0};
    double least = 0;
    for (int n = 0; n < CLOCK_TRIES; n++) {
        Event *event = device_timed_event(device);
        const double before = clock_seconds();
        stream_signal(device->chores, event);
        stream_wait(device->chores);
        const double taken = clock_seconds() - before;
        if (n == 0 || taken < least) {
            best = (Instant){event, before + taken / 2};
            least = taken;
        }
    }
    return best;
}

void trace_start(Device *device, int room)
{
    device_wait(device);
    trace.count = trace.room = 0;
    RESIZE(trace.spans, room);
    if (!device->info.synchronous) {
        if (!trace.events) {
            trace.events = NEW(Event *, 2 * (size_t)room);
            for (int n = 0; n < 2 * room; n++)
                trace.events[n] = device_timed_event(device);
        }
        trace.origin = find_instant(device);
    }
    trace.room = room;
}

static double since_origin(Device *device, const Event *event)
{
    double seconds = 0;
    event_elapsed(device, trace.origin.event, event, &seconds);
    return seconds;
}

// The two clocks run at slightly different rates, so the device's is tied to the host's at both ends.
static void read_events(Device *device)
{
    const Instant last = find_instant(device);
    const double rate = (last.time - trace.origin.time) / since_origin(device, last.event);
    for (int n = 0; n < trace.count; n++)
        if (trace.spans[n].end == 0) {
            trace.spans[n].begin = trace.origin.time + rate * since_origin(device, trace.events[2 * n]);
            trace.spans[n].end = trace.origin.time + rate * since_origin(device, trace.events[2 * n + 1]);
        }
}

Span *trace_stop(Device *device, int *count, double *until)
{
    device_wait(device);
    *until = trace_is_recording() ? clock_seconds() : trace.until;
    *count = trace.count;
    trace.room = 0;
    if (trace.events)
        read_events(device);
    Span *spans = trace.spans;
    free((void *)trace.events);
    trace.events = NULL;
    trace.spans = NULL;
    return spans;
}
