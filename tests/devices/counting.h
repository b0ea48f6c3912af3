// The back end that the command line names, and a copy of it that counts its objects and can run out of them.
#pragma once

#include <stdio.h>
#include <string.h>

#include "backends/backend.h"
#include "devices/adversary.h"
#include "support/runs.h"

static const Backend *real;
static Backend counting;
static int live_objects;
static int creations_left = -1; // before one is refused; negative for no limit

static bool refused(Context *context)
{
    if (creations_left-- == 0)
        context_fail(context, "refused by the test");
    return context->failed;
}

static void *counted(void *handle)
{
    live_objects += handle != NULL;
    return handle;
}

static void *count_memory(Context *context, ObjectKind kind, size_t bytes)
{
    return creations_left-- == 0 ? NULL : counted(real->create_memory(context, kind, bytes));
}

static void *count_stream(Context *context, const char *name, bool urgent)
{
    return refused(context) ? NULL : counted(real->create_stream(context, name, urgent));
}

static void *count_event(Context *context, const char *name, bool timed)
{
    return refused(context) ? NULL : counted(real->create_event(context, name, timed));
}

static void *count_kernel(Context *context, const KernelCode *code, const void *flavour)
{
    return refused(context) ? NULL : counted(real->create_kernel(context, code, flavour));
}

static void *count_fft(Context *context, FftKind kind, const int size[3])
{
    return refused(context) ? NULL : counted(real->create_fft(context, kind, size));
}

static void count_destroy(Context *context, ObjectKind kind, void *handle)
{
    live_objects--;
    real->destroy(context, kind, handle);
}

// Returns 0, or the status to exit with.
static int counting_configure(int argc, char **argv)
{
    real = argc != 2 ? NULL : strcmp(argv[1], "adversary") == 0 ? &adversary_backend : backend_named(argv[1]);
    if (!real) {
        fprintf(stderr, "usage: %s cpu|cuda|hip|opencl|sycl|adversary\n", argv[0]);
        return 1;
    }
    Error why;
    if (backend_device_count(real, &why) == 0) {
        printf("skipped: %s\n", why.message);
        return EXIT_SKIPPED;
    }
    counting = *real;
    counting.create_memory = count_memory;
    counting.create_stream = count_stream;
    counting.create_event = count_event;
    counting.create_kernel = count_kernel;
    counting.create_fft = count_fft;
    counting.destroy = count_destroy;
    return 0;
}
