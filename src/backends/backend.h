// The seam: what a back end implements. It holds only what an API forces; ownership, growth, failure and timing are
// written once above it, behind backends/device.h.
//
// A call that fails says so through context_fail, and a create_ call then leaves nothing behind. After a failure only
// wait, destroy and close are called. All calls come from one thread, and no size or count is 0.
#pragma once

#include "backends/device.h"
#include "backends/peer.h"

// An open device, as its back end sees it.
typedef struct {
    void *state; // the back end's own
    bool failed;
    Error failure; // the first
    void (*poll)(void *data);
    void *poll_data;
} Context;

void context_fail(Context *context, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef enum { OBJECT_BUFFER, OBJECT_PINNED, OBJECT_STREAM, OBJECT_EVENT, OBJECT_KERNEL, OBJECT_FFT } ObjectKind;

// backends/peer.h says what these do.
typedef struct {
    bool (*export_buffer)(Context *context, void *buffer, PeerHandle *handle);
    void *(*open)(Context *context, const PeerHandle *handle);
    void (*close)(Context *context, void *remote);
    void (*put)(Context *context, void *stream, void *remote, size_t offset, const void *buffer, size_t from,
                size_t bytes);
    void (*raise_flag)(Context *context, void *stream, void *remote, size_t offset, uint32_t value);
    void (*await_flag)(Context *context, void *stream, void *buffer, size_t offset, uint32_t value);
    void *(*create_buffer)(Context *context, size_t bytes); // as create_memory; NULL if any buffer will do
} PeerCalls;

// Work that is queued between begin and end, on that stream and those that wait for it, is kept as a graph instead.
typedef struct {
    void (*begin)(Context *context, void *stream);
    void *(*end)(Context *context, void *stream, void *old); // reuses or destroys `old`, which may be NULL
    void (*launch)(Context *context, void *stream, void *graph);
    void (*destroy)(Context *context, void *graph);
} GraphCalls;

struct Backend {
    const char *name;

    int (*device_count)(Error *why);
    DeviceInfo (*device_info)(int index, int threads); // threads is 0 for all that this process may use
    void (*open)(Context *context, int index, int threads);
    void (*close)(Context *context); // not called if open failed

    // Objects are known by handles, whose meaning is the back end's. Names last as long as the device.
    // `kind` is OBJECT_BUFFER or OBJECT_PINNED. Lack of memory returns NULL, and the caller reports it.
    void *(*create_memory)(Context *context, ObjectKind kind, size_t bytes);
    void *(*create_stream)(Context *context, const char *name, bool urgent);
    void *(*create_event)(Context *context, const char *name, bool timed);
    void *(*create_kernel)(Context *context, const KernelCode *code, const void *flavour); // keeps neither pointer
    void *(*create_fft)(Context *context, FftKind kind, const int size[3]);
    void (*destroy)(Context *context, ObjectKind kind, void *handle); // no queued work uses the object

    // These queue work. Host memory is left alone until the work ran; unless it is pinned, `wait` comes next.
    void (*fill)(Context *context, void *stream, void *buffer, unsigned char byte, size_t bytes);
    void (*copy)(Context *context, void *stream, void *to, const void *from, size_t bytes);
    void (*upload)(Context *context, void *stream, void *buffer, size_t offset, const void *host, size_t bytes);
    void (*download)(Context *context, void *stream, void *host, const void *buffer, size_t offset, size_t bytes);
    void (*launch)(Context *context, void *stream, void *kernel, int teams, const void *args);
    void (*transform)(Context *context, void *stream, void *fft, bool forward, void *grid, void *spectrum);
    void (*signal)(Context *context, void *stream, void *event);
    void (*await)(Context *context, void *stream, void *event);

    void (*wait)(Context *context, void *stream);
    // The seconds between the signals of two timed events. Never blocks: returns false if they have not yet run. A
    // synchronous device is timed by the host's clock and needs none.
    bool (*elapsed)(Context *context, void *start, void *stop, double *seconds);

    // Optional. The first two let copies use memory that is not the back end's own as fast as pinned memory. `pin`
    // returns a handle for `unpin`, or NULL if it cannot, which is no failure.
    void *(*pin)(Context *context, void *host, size_t bytes);
    void (*unpin)(Context *context, void *host, void *handle);
    bool (*reached)(Context *context, void *event); // whether its latest signal has run; never blocks
    const char *nccl; // the file name of a library with NCCL's calls that takes its streams
    const PeerCalls *peer;
    const GraphCalls *graphs;
};

extern const Backend cpu_backend, cuda_backend, hip_backend, opencl_backend;
