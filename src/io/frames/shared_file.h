// A file that several ranks have open, so that each can write or read its own part.
//
// The first rank has opened the file. Any other takes part only if the same path leads it to that very file, so a
// folder on one node's own disk works too, with that node's ranks.
#pragma once

#include "comm/comm.h"
#include "io/frames/bytes.h"
#include "io/frames/worker.h"

typedef struct {
    const char *name; // for messages
    const char *path; // NULL for a pipe or a device, which the first rank alone writes, in order
    int descriptor;   // stays its owner's to close
} FileHandle;

typedef struct {
    const Comm *comm;
    const char *name;
    int count, *ranks; // those that have it open, rising from the first
    int own;           // this rank's place among them, or -1
    int64_t length;    // when it was opened; whoever appends keeps it current
    int descriptor;    // -1 on the others
    bool in_order;     // it is a pipe or a device
    // The rest is private.
    int64_t job; // the latest
    Worker *disk;
    _Atomic int failure;         // the errno of this rank's first
    _Atomic int64_t whole_until; // the start of the frame that it has spoiled
} SharedFile;

// Opens the file on as many ranks as are worth while for `atoms` atoms. Only the first rank's path and descriptor
// count. Writes go through `disk`, which is NULL for a file that is only read. Collective.
SharedFile *shared_file_open(const Comm *comm, FileHandle handle, int atoms, Worker *disk);

// Waits for the writes. If any has failed, it cuts the file back to its last whole frame, and every rank gets the
// error. Collective. NULL is allowed.
bool shared_file_close(SharedFile *file, Error *error);

// Queues a write of a part of the frame that begins at `frame`, and takes the bytes over. Nothing is written after a
// failure.
void shared_file_write(SharedFile *file, int64_t frame, int64_t offset, Bytes bytes);
// Queues a wait until this rank's writes have reached the disk, and returns the number of that job.
int64_t shared_file_sync(SharedFile *file);
// Whether any of this rank's writes has failed so far.
bool shared_file_has_failed(const SharedFile *file);
