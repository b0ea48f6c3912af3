// The objects of backends/device.h, for the files that implement it.
#pragma once

#include "backends/backend.h"

// The head of everything that a device owns. Each is one allocation, on one of the device's lists.
typedef struct Object {
    struct Object *next;
    ObjectKind kind;
    void *handle; // the back end's
} Object;

// The timings of one kernel, or of one direction of an FFT.
typedef struct Meter {
    struct Meter *next;
    int row; // of Device.rows
    int64_t calls, timed_calls;
    double timed_seconds;
    int calls_to_sample;
    bool pending; // start and stop bracket a call that is not yet counted
    Event *start, *stop;
} Meter;

enum { NAME_LENGTH = 32, MEMORY_BUCKET_BITS = 8 };

struct Device {
    const Backend *backend;
    Context context;
    DeviceInfo info;

    Object *objects;                         // all but memory, the newest first
    Object *memory[1 << MEMORY_BUCKET_BITS]; // a hash table by handle, since every step asks for sizes
    size_t buffer_bytes;
    Stream *chores; // for tables and growth

    Meter *meters;
    DeviceTiming *rows;
    int row_count;
};

struct Stream {
    Object object;
    Device *device;
    char name[NAME_LENGTH];
};

struct Event {
    Object object;
    char name[NAME_LENGTH];
};

struct Kernel {
    Object object;
    Meter meter;
};

struct Fft {
    Object object;
    Meter forward, backward;
};

// device.c
void device_wait(Device *device);
Event *device_timed_event(Device *device);
void device_free_object(Device *device, Object *object); // anything but memory

// buffers.c
void device_free_buffer(Device *device, const void *buffer);
void device_free_memory(Device *device);

// timings.c. A call goes between meter_begin and meter_end, which takes what meter_begin returned.
void meter_attach(Device *device, Meter *meter, const char *label);
void meter_detach(Device *device, Meter *meter); // its row keeps what it measured
double meter_begin(Stream *stream, Meter *meter);
void meter_end(Stream *stream, Meter *meter, double began);
