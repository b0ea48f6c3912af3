// A device, as the rest of Halyard sees it: buffers, streams, events, kernels and FFTs, with no physics.
//
// The device owns everything that is made on it, and device_close frees it all. Its first failure sticks: later calls
// do nothing and return NULL, so set-up code runs straight through and asks device_check once. The calls that hand
// data to the host (stream_wait, stream_read) end the run if the device has failed. So that a run gets that far, a
// failed device still hands out streams and pinned memory.
//
// A buffer is held as a typed pointer, so that kernel arguments are checked, but to the host it is only a handle:
// never read through it, and never add to it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

typedef struct Backend Backend; // backends/backend.h
typedef struct Device Device;
typedef struct Stream Stream;
typedef struct Event Event;
typedef struct Kernel Kernel;
typedef struct Fft Fft;
typedef struct CopyTimer CopyTimer;

// Whose device addresses a GPU's buffers are, so that a library for that API, such as an MPI, can take them.
typedef enum { POINTERS_NONE, POINTERS_CUDA, POINTERS_HIP, POINTERS_LEVEL_ZERO } PointerKind;

typedef struct {
    char name[128];
    char pci[16];           // the address, as in 0000:3b:00.0; empty if there is none, or the API does not tell
    char driver[64];        // its version, as the API tells it; empty for the CPU
    unsigned char uuid[16]; // all zeros if the API does not tell; node/gpu_identity.h tells GPUs apart
    bool gpu;
    bool mps;              // NVIDIA's MPS lets the processes that share it run together, rather than in turns
    bool synchronous;      // work is done when the call that queues it returns
    bool host_addressable; // a buffer is ordinary memory, which the host and MPI may read and write
    bool threaded;         // kernels run on the host's threads, which therefore need the rank's cores
    bool slow_events;      // ordering two streams costs the host as much as several launches
    bool vector_atomics;   // as in backends/kernel.h
    bool flags_in_graphs;  // a graph can hold the flags of backends/peer.h
    PointerKind pointers;
    int team;           // lanes
    int processors;     // multiprocessors, or threads
    size_t memory;      // bytes
    size_t block_bytes; // the most local memory for a kernel that works by blocks; 0 where none should be used
} DeviceInfo;

// The back ends that Halyard knows, the best first, whether or not they work here. NULL after the last.
const Backend *backend_at(int index);
const Backend *backend_named(const char *name);
const char *backend_name(const Backend *backend);

// The number of usable devices. With none, `why` says what is missing.
int backend_device_count(const Backend *backend, Error *why);
DeviceInfo backend_device_info(const Backend *backend, int index);

// Chooses the CPU's instruction set for all kernels that this process makes from now on: "avx512", "avx2", "neon",
// "portable", or NULL for the best that the processor has, which is also the choice before any call.
bool simd_choose(const char *name, Error *error);
const char *simd_name(void);

// `threads` is how many a CPU device may use.
Device *device_open(const Backend *backend, int index, int threads, Error *error);
void device_close(Device *device);
const DeviceInfo *device_info(const Device *device);
bool device_check(const Device *device, Error *error);

// Gives the flavour for -reprod to every kernel that is made from now on: see is_reproducible in backends/kernel.h. Its
// sums over atoms keep that many binary places.
void device_make_reproducible(Device *device, int sum_bits);
bool device_is_reproducible(const Device *device);

// The multiprocessors that a small system's work should be cut up for. Cutting costs work, and under MPS other
// processes fill the rest. A reproducible device has the same number with MPS as without.
int device_processors_to_fill(const Device *device);

// Waits for the whole device, and frees one buffer, pinned block, event, kernel or FFT early. Its timings stay. NULL is
// allowed.
void device_release(Device *device, const void *resource);

// A synchronous device keeps the host busy, so it calls `poll` from the host's thread every so often while a kernel
// runs. `poll` may not use the device. Each setting is undone by one with NULL, and the last of those ends the
// calls.
void device_set_poll(Device *device, void (*poll)(void *data), void *data);

// ---- Buffers. New memory holds anything. ----

// Returns a buffer of at least `bytes`: `buffer` itself if it is large enough, or else a new one with room to spare.
// That waits for the whole device and frees `buffer`, after copying its contents if `keep`. `buffer` may be NULL.
void *device_reserve(Device *device, void *buffer, size_t bytes, bool keep);
#define DEVICE_RESERVE(device, buffer, count) \
    ((buffer) = device_reserve(device, buffer, (size_t)(count) * sizeof *(buffer), false))
#define DEVICE_EXTEND(device, buffer, count) \
    ((buffer) = device_reserve(device, buffer, (size_t)(count) * sizeof *(buffer), true))

// The same for page-locked host memory, whose contents are not kept.
void *device_reserve_pinned(Device *device, void *block, size_t bytes);
#define PINNED_RESERVE(device, block, count) \
    ((block) = device_reserve_pinned(device, block, (size_t)(count) * sizeof *(block)))

// A new buffer that holds a copy of `data`, for any stream to read at once.
void *device_table(Device *device, const void *data, size_t bytes);
#define DEVICE_TABLE(device, data, count) device_table(device, data, (size_t)(count) * sizeof *(data))

// The bytes of all buffers. An FFT library's work space comes on top.
size_t device_memory_used(const Device *device);

// ---- Streams run their work in order. Only events order one stream against another. ----

Stream *device_stream(Device *device, const char *name, bool urgent);
Event *device_event(Device *device, const char *name);

// An event that the host can ask about without blocking; or NULL if the back end has none, and NULL counts as reached.
Event *device_watched_event(Device *device, const char *name);
bool event_is_reached(Device *device, const Event *event);

// Both do nothing for a NULL event.
void stream_signal(Stream *stream, Event *event);
// Later work on the stream waits for the latest stream_signal of the event, if there was one.
void stream_await(Stream *stream, Event *event);

// Offsets are in bytes. These three return at once, so the host memory must be pinned and left alone until they ran.
void stream_fill(Stream *stream, void *buffer, unsigned char byte, size_t bytes);
void stream_upload(Stream *stream, void *buffer, size_t offset, const void *pinned, size_t bytes);
void stream_download(Stream *stream, void *pinned, const void *buffer, size_t offset, size_t bytes);

// The same copies, for a row of the timings other than their stream's. A timer samples its calls, so give it those of
// one array.
CopyTimer *device_copy_timer(Device *device, const char *label);
void stream_upload_timed(Stream *stream, CopyTimer *timer, void *buffer, size_t offset, const void *pinned,
                         size_t bytes);
void stream_download_timed(Stream *stream, CopyTimer *timer, void *pinned, const void *buffer, size_t offset,
                           size_t bytes);

// These three block until the stream is idle, and take any host memory.
void stream_wait(Stream *stream);
void stream_write(Stream *stream, void *buffer, size_t offset, const void *host, size_t bytes);
void stream_read(Stream *stream, void *host, const void *buffer, size_t offset, size_t bytes);
// Reads the first `count` elements into a new array, which the caller frees.
void *stream_read_new(Stream *stream, const void *buffer, size_t count, size_t size);

// ---- Kernels; backends/kernel.h says how to write one. ----

typedef struct {
    const char *name, *file; // the file's path is relative to src/
    const char *args_type, *flavour_type, *scratch_type;
    size_t args_bytes, flavour_bytes;
    size_t scratch_bytes;     // local memory per team
    int block_teams;          // teams that a GPU starts together; 0 for the default
    int resident_teams;       // teams that a multiprocessor must hold at once, which limits registers; 0 for any
    bool by_blocks;           // the scratch is a block's, and a launch counts blocks in place of teams
    bool tallies, per_thread; // for kernels that only the CPU runs: see backends/cpu/threads.h
    int sum_bits;             // device_kernel sets it, to that of device_make_reproducible or to 0
    // The CPU's form: runs lane `index` of teams first to end - 1.
    void (*run)(const void *args, const void *flavour, int first, int end, int index, void *scratch);
} KernelCode;

// Builds a kernel, or finds it in the cache. `flavour` is NULL for a plain KERNEL. Kernels and FFTs that share a
// label share a row of the timings.
Kernel *device_kernel(Device *device, const KernelCode *code, const void *flavour, const char *label);

// Queue a kernel with at least `items` lanes, or with exactly `teams` teams. The arguments are copied. A count of 0
// queues nothing.
void stream_launch(Stream *stream, Kernel *kernel, int64_t items, const void *args);
void stream_launch_teams(Stream *stream, Kernel *kernel, int teams, const void *args);

// ---- FFTs, which are not normalised. ----

// A real grid is float[size[0]][size[1]][size[2]], and its spectrum Float2[size[0]][size[1]][size[2] / 2 + 1].
typedef enum {
    FFT_VOLUME,  // real, along all three axes, out of place
    FFT_PLANES,  // real, along the last two axes, out of place
    FFT_COLUMNS, // complex, along the first axis of a Float2[size[0]][size[1]][size[2]] that is both grid and spectrum
    FFT_LINES,   // real, along the last axis, out of place
} FftKind;

Fft *device_fft(Device *device, FftKind kind, const int size[3], const char *label);
void stream_fft_forward(Stream *stream, Fft *fft, void *grid, void *spectrum);
// Destroys the spectrum, which must be that of a real grid if the FFT is real.
void stream_fft_backward(Stream *stream, Fft *fft, void *spectrum, void *grid);

// ---- Graphs cut the cost of queueing the same work again and again, where the device can replay them. ----

// The calls on streams between these two are recorded. Any may be among them but the three that block. Other streams
// must begin by waiting for `stream`, and it must end by waiting for them. Events that were signalled in a graph mean
// nothing after it.
void graph_begin(Stream *stream);
void graph_end(Stream *stream);
// Between them. Recordings with different marks never share a graph.
void graph_mark(Stream *stream, int64_t mark);
// Between them. The graph may be held back until the next call that is not recorded, so that a run of graphs that
// keeps coming round can start as one. Nothing outside this device may wait for its work.
void graph_allow_merging(Stream *stream);

// They are allowed at first. Returns whether the device has them at all.
bool device_allow_graphs(Device *device, bool allowed);

// ---- Timings. A few launches of each kernel are timed with events, so that timing costs next to nothing. ----
// Each stream's copies have a row for each direction. Calls that queue nothing are not counted.

typedef struct {
    char label[32];
    int64_t calls;
    double seconds; // the mean of the timed calls, times the calls
} DeviceTiming;

// Waits for the device. Returns all rows, in the order in which their labels were first given, for the caller to free.
DeviceTiming *device_timings(Device *device, int *count);
void device_reset_timings(Device *device);
