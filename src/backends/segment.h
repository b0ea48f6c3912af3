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

// Both leave none and return false if the system or the device refuses, which is not a failure of the device.
bool segment_create(Device *device, size_t bytes, Segment *segment);
bool segment_open(Device *device, int id, Segment *segment);

// Creates one with room to grow. A refusal ends the run.
Segment segment_with_spare(Device *device, size_t bytes);

// Waits for the device, and leaves none.
void segment_close(Device *device, Segment *segment);
