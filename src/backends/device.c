// A device's life, and the making of its streams, events, kernels and FFTs.
#include "backends/internal.h"

#include <stdio.h>

#include "core/memory.h"

Device *device_open(const Backend *backend, int index, int threads, Error *error)
{
    const int count = backend->device_count(error);
    if (count == 0)
        return NULL;
    if (index < 0 || index >= count) {
        error_set(error, STATUS_BAD_INPUT, "there is no %s device %d; this node has %d", backend->name, index, count);
        return NULL;
    }

    Device *device = NEW(Device, 1);
    device->backend = backend;
    device->info = backend->device_info(index, threads);
    backend->open(&device->context, index, threads);
    if (!device_check(device, error)) {
        free(device);
        return NULL;
    }
    device->chores = device_stream(device, "chores", false);
    if (!device_check(device, error)) {
        device_close(device);
        return NULL;
    }
    return device;
}

void device_close(Device *device)
{
    if (!device)
        return;
    device_wait(device);
    graph_forget_all(device);
    device_free_memory(device);
    while (device->objects)
        device_free_object(device, device->objects);
    device->backend->close(&device->context);
    free(device->rows);
    free(device);
}

void device_free_object(Device *device, Object *object)
{
    Object **link = &device->objects;
    while (*link != object)
        link = &(*link)->next;
    *link = object->next;
    if (object->handle)
        device->backend->destroy(&device->context, object->kind, object->handle);
    free(object);
}

void device_release(Device *device, const void *resource)
{
    if (!resource)
        return;
    device_wait(device);
    graph_forget_all(device);
    Object *object = device->objects;
    while (object && object != resource)
        object = object->next;
    if (!object) {
        device_free_block(device, resource);
        return;
    }
    if (object->kind == OBJECT_KERNEL) {
        meter_detach(device, &((Kernel *)object)->meter);
    } else if (object->kind == OBJECT_FFT) {
        meter_detach(device, &((Fft *)object)->forward);
        meter_detach(device, &((Fft *)object)->backward);
    }
    device_free_object(device, object);
}

const DeviceInfo *device_info(const Device *device)
{
    return &device->info;
}

bool device_check(const Device *device, Error *error)
{
    if (device->context.failed)
        *error = device->context.failure;
    return !device->context.failed;
}

void device_make_reproducible(Device *device, int sum_bits)
{
    device->sum_bits = sum_bits;
}

bool device_is_reproducible(const Device *device)
{
    return device->sum_bits > 0;
}

// With eight small runs on an H200, a third gained 6%, and a run that was alone lost nothing.
int device_processors_to_fill(const Device *device)
{
    const bool shared = device->info.mps && !device_is_reproducible(device);
    return shared ? (device->info.processors + 2) / 3 : device->info.processors;
}

void device_set_poll(Device *device, void (*poll)(void *data), void *data)
{
    device->poll_settings += poll ? 1 : -1;
    if (!poll && device->poll_settings > 0)
        return;
    device->context.poll = poll;
    device->context.poll_data = data;
}

void device_wait(Device *device)
{
    graph_launch_held(device);
    for (const Object *object = device->objects; object; object = object->next)
        if (object->kind == OBJECT_STREAM && object->handle)
            device->backend->wait(&device->context, object->handle);
}

// Makes an object that has no handle yet.
static void *adopt(Device *device, ObjectKind kind, size_t bytes)
{
    Object *object = memory_allocate(1, bytes);
    object->kind = kind;
    object->next = device->objects;
    device->objects = object;
    return object;
}

Stream *device_stream(Device *device, const char *name, bool urgent)
{
    Stream *stream = adopt(device, OBJECT_STREAM, sizeof *stream);
    stream->device = device;
    snprintf(stream->name, sizeof stream->name, "%s", name);
    if (!device->context.failed)
        stream->object.handle = device->backend->create_stream(&device->context, stream->name, urgent);
    return stream;
}

static Event *create_event(Device *device, const char *name, bool timed)
{
    if (device->context.failed)
        return NULL;
    Event *event = adopt(device, OBJECT_EVENT, sizeof *event);
    snprintf(event->name, sizeof event->name, "%s", name);
    event->object.handle = device->backend->create_event(&device->context, event->name, timed);
    return device->context.failed ? NULL : event;
}

Event *device_event(Device *device, const char *name)
{
    return create_event(device, name, false);
}

Event *device_timed_event(Device *device)
{
    return create_event(device, "timer", true);
}

Kernel *device_kernel(Device *device, const KernelCode *code, const void *flavour, const char *label)
{
    if (!flavour != !code->flavour_type)
        context_fail(&device->context, "kernel %s %s flavour", code->name, flavour ? "takes no" : "needs a");
    if (device->context.failed)
        return NULL;
    Kernel *kernel = adopt(device, OBJECT_KERNEL, sizeof *kernel);
    KernelCode own = *code;
    own.sum_bits = device->sum_bits;
    kernel->object.handle = device->backend->create_kernel(&device->context, &own, flavour);
    kernel->args_bytes = code->args_bytes;
    meter_attach(device, &kernel->meter, label);
    return device->context.failed ? NULL : kernel;
}

CopyTimer *device_copy_timer(Device *device, const char *label)
{
    CopyTimer *timer = adopt(device, OBJECT_EVENT, sizeof *timer);
    meter_attach(device, &timer->meter, label);
    return timer;
}

Event *device_watched_event(Device *device, const char *name)
{
    return device->backend->reached ? device_event(device, name) : NULL;
}

bool event_is_reached(Device *device, const Event *event)
{
    return !event || device->context.failed || device->backend->reached(&device->context, event->object.handle);
}

Fft *device_fft(Device *device, FftKind kind, const int size[3], const char *label)
{
    if (device->context.failed)
        return NULL;
    Fft *fft = adopt(device, OBJECT_FFT, sizeof *fft);
    fft->object.handle = device->backend->create_fft(&device->context, kind, size);
    meter_attach(device, &fft->forward, label);
    meter_attach(device, &fft->backward, label);
    return device->context.failed ? NULL : fft;
}
