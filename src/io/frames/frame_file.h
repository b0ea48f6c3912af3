// Writes frames in parallel, and beside the steps. A frame passes through three stages:
//
//   1. Adding it sends each atom to the rank that has its block, which is a run of the file's atoms.
//   2. A thread of that rank puts the block in order, and encodes it.
//   3. Placing it adds up the blocks' sizes, and hands each to the thread that writes, with its offset.
//
// So a rank's time and memory follow its share of the atoms. All calls but the queries are collective over the file's
// ranks, which must be the domain ranks.
#pragma once

#include "io/frames/frame.h"
#include "io/frames/shared_file.h"

typedef struct FrameFile FrameFile;

// Appends to `file`, which must outlive it.
FrameFile *frame_file_create(SharedFile *file, const System *system, const FrameFormat *format);
// Places the last frame. NULL is allowed.
void frame_file_destroy(FrameFile *frames);

// Places the frame before, and takes a copy of this one. Returns false, and adds nothing, if the format cannot hold it.
bool frame_file_add(FrameFile *frames, const Frame *frame);

// Whether there is a frame to place, which is the same on all ranks; and whether this rank would have to wait for it.
bool frame_file_has_unplaced(const FrameFile *frames);
bool frame_file_is_encoding(const FrameFile *frames);

// Waits until the latest frame is encoded, and places it, unless that has been done. Returns its checksum if it
// does.
uint64_t frame_file_place(FrameFile *frames);

// All of it for a file of one frame. Waits for the disk.
bool frame_file_write(const Comm *comm, FileHandle handle, const System *system, const FrameFormat *format,
                      const Frame *frame, Error *error);
