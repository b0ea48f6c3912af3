// Pinned memory that the processes of a node share, so that one downloads into it and another uploads from it. It is
// a System V segment: that needs no room in /dev/shm, and goes when its last user does, even by a kill.
#pragma once

#include "backends/device.h"

// All zeros is none. Close it before its device.
typedef struct {
    void *address;
    size_t bytes;
    int id;    // by which other processes open it, for as long as any has it open
    void *pin; // the back end's
} Segment;

enum { NO_SEGMENT = -1 };

static inline int segment_id(const Segment *segment)
{
    return segment->address ? segment->id : NO_SEGMENT;
}

// The system or the device may refuse either of these at any time, which is not a failure of the device. They then
// leave none, and return false.

// Makes a new segment, with room to grow.
bool segment_create(Device *device, size_t bytes, Segment *segment);
// Makes `segment` the one with that id, or none for NO_SEGMENT. Opening takes milliseconds, so one that is open stays.
bool segment_follow(Device *device, int id, Segment *segment);

// The first refusal since the last call. Its message is empty if there was none.
Error segment_take_refusal(Device *device);

// Waits for the device, and leaves none.
void segment_close(Device *device, Segment *segment);
