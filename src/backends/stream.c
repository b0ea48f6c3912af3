// The calls that queue work. A step makes one every few microseconds, so each is a test and a jump.
#include "backends/internal.h"

void stream_signal(Stream *stream, Event *event)
{
    Device *device = stream->device;
    if (!device->context.failed)
        device->backend->signal(&device->context, stream->object.handle, event->object.handle);
}

void stream_await(Stream *stream, Event *event)
{
    Device *device = stream->device;
    if (!device->context.failed)
        device->backend->await(&device->context, stream->object.handle, event->object.handle);
}

void stream_fill(Stream *stream, void *buffer, unsigned char byte, size_t bytes)
{
    Device *device = stream->device;
    if (!device->context.failed && bytes > 0)
        device->backend->fill(&device->context, stream->object.handle, buffer, byte, bytes);
}

void stream_upload(Stream *stream, void *buffer, size_t offset, const void *pinned, size_t bytes)
{
    Device *device = stream->device;
    if (!device->context.failed && bytes > 0)
        device->backend->upload(&device->context, stream->object.handle, buffer, offset, pinned, bytes);
}

void stream_download(Stream *stream, void *pinned, const void *buffer, size_t offset, size_t bytes)
{
    Device *device = stream->device;
    if (!device->context.failed && bytes > 0)
        device->backend->download(&device->context, stream->object.handle, pinned, buffer, offset, bytes);
}

void stream_wait(Stream *stream)
{
    Device *device = stream->device;
    if (!device->context.failed)
        device->backend->wait(&device->context, stream->object.handle);
    if (device->context.failed)
        error_abort("%s", device->context.failure.message);
}

void stream_write(Stream *stream, void *buffer, size_t offset, const void *host, size_t bytes)
{
    Device *device = stream->device;
    stream_upload(stream, buffer, offset, host, bytes);
    if (!device->context.failed)
        device->backend->wait(&device->context, stream->object.handle);
}

void stream_read(Stream *stream, void *host, const void *buffer, size_t offset, size_t bytes)
{
    stream_download(stream, host, buffer, offset, bytes);
    stream_wait(stream);
}

void stream_launch(Stream *stream, Kernel *kernel, int64_t items, const void *args)
{
    const int team = stream->device->info.team;
    stream_launch_teams(stream, kernel, (int)((items + team - 1) / team), args);
}

void stream_launch_teams(Stream *stream, Kernel *kernel, int teams, const void *args)
{
    Device *device = stream->device;
    if (device->context.failed || teams <= 0)
        return;
    const double began = meter_begin(stream, &kernel->meter);
    if (!device->context.failed)
        device->backend->launch(&device->context, stream->object.handle, kernel->object.handle, teams, args);
    meter_end(stream, &kernel->meter, began);
}

static void transform(Stream *stream, Fft *fft, bool forward, void *grid, void *spectrum)
{
    Device *device = stream->device;
    if (device->context.failed)
        return;
    Meter *meter = forward ? &fft->forward : &fft->backward;
    const double began = meter_begin(stream, meter);
    if (!device->context.failed)
        device->backend->transform(&device->context, stream->object.handle, fft->object.handle, forward, grid,
                                   spectrum);
    meter_end(stream, meter, began);
}

void stream_fft_forward(Stream *stream, Fft *fft, void *grid, void *spectrum)
{
    transform(stream, fft, true, grid, spectrum);
}

void stream_fft_backward(Stream *stream, Fft *fft, void *spectrum, void *grid)
{
    transform(stream, fft, false, grid, spectrum);
}
