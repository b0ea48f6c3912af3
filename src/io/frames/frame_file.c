#include "io/frames/frame_file.h"

#include <string.h>

#include "comm/counts.h"
#include "core/memory.h"

// An atom on its way to its block is a run of words: its place in the file, and then the frame's vectors.
typedef union {
    int whole;
    float real;
} Word;

struct FrameFile {
    SharedFile *file;
    const FrameFormat *format;
    int *starts; // of the block of each rank that has the file open
    Worker *encoder;

    // The latest frame. The encoder has these until it is done.
    bool unplaced;
    FrameBlock block;
    Word *arrived;
    int arrivals, width; // in atoms, and in words for each
    Bytes parts[FRAME_SECTIONS];
};

FrameFile *frame_file_create(SharedFile *file, const System *system, const FrameFormat *format)
{
    const int atoms = system_atom_count(system);
    FrameFile *frames = NEW(FrameFile, 1);
    *frames = (FrameFile){file, format, frame_block_starts(atoms, file->count, format->whole_molecules ? system : NULL),
                          worker_create(), .block = {system, .atoms = atoms}};
    if (file->own >= 0) {
        frames->block.first = frames->starts[file->own];
        frames->block.count = frames->starts[file->own + 1] - frames->block.first;
    }
    return frames;
}

void frame_file_destroy(FrameFile *frames)
{
    if (!frames)
        return;
    frame_file_place(frames);
    worker_destroy(frames->encoder);
    free(frames->starts);
    free(frames);
}

// ---- Adding ----

static int rank_of(const FrameFile *frames, int place)
{
    int low = 0;
    for (int high = frames->file->count; high - low > 1;) {
        const int middle = (low + high) / 2;
        *(frames->starts[middle] <= place ? &low : &high) = middle;
    }
    return frames->file->ranks[low];
}

// Returns the atoms by the rank that they go to, and counts them.
static Word *pack(const FrameFile *frames, const Frame *frame, int *counts)
{
    const int ranks = comm_size(frames->file->comm);
    for (int slot = 0; slot < frame->slots; slot++)
        if (frame->id[slot] >= 0)
            counts[rank_of(frames, frame->id[slot])]++;
    size_t *next = NEW(size_t, ranks + 1);
    for (int r = 0; r < ranks; r++)
        next[r + 1] = next[r] + counts[r];
    Word *words = NEW(Word, next[ranks] * frames->width);
    for (int slot = 0; slot < frame->slots; slot++) {
        const int place = frame->id[slot];
        if (place < 0)
            continue;
        Word *word = words + next[rank_of(frames, place)]++ * frames->width;
        word++->whole = place;
        for (FrameVector v = 0; v < FRAME_VECTORS; v++) {
            const double *origin = v == FRAME_X ? frame->origin : (const double[3]){0};
            if (!frame->vector[v])
                continue;
            word++->real = (float)(frame->vector[v][slot].x + origin[0]);
            word++->real = (float)(frame->vector[v][slot].y + origin[1]);
            word++->real = (float)(frame->vector[v][slot].z + origin[2]);
        }
    }
    free(next);
    return words;
}

static void encode(void *data)
{
    FrameFile *frames = data;
    const FrameBlock *block = &frames->block;
    const Word *word = frames->arrived;
    for (int n = 0; n < frames->arrivals; n++) {
        const int index = word++->whole - block->first;
        for (FrameVector v = 0; v < FRAME_VECTORS; v++)
            for (int d = 0; d < 3 && block->vector[v]; d++)
                block->vector[v][index][d] = word++->real;
    }
    free(frames->arrived);
    frames->format->encode(block, frames->parts);
}

void frame_file_add(FrameFile *frames, const Frame *frame)
{
    frame_file_place(frames);
    const Comm *comm = frames->file->comm;
    FrameBlock *block = &frames->block;
    block->step = frame->step;
    block->box = frame->box;
    frames->width = 1;
    for (FrameVector v = 0; v < FRAME_VECTORS; v++) {
        block->vector[v] = frame->vector[v] ? memory_allocate(block->count, sizeof(float[3])) : NULL;
        frames->width += frame->vector[v] ? 3 : 0;
    }

    int *counts = NEW(int, comm_size(comm));
    Word *packed = frames->arrived = pack(frames, frame, counts);
    if (comm_size(comm) > 1) {
        frames->arrived = comm_deliver(comm, packed, frames->width * sizeof *packed, counts);
        free(packed);
    }
    frames->arrivals = 0;
    for (int r = 0; r < comm_size(comm); r++)
        frames->arrivals += counts[r];
    free(counts);

    frames->unplaced = true;
    if (block->count > 0)
        worker_add(frames->encoder, encode, frames, 0);
    else
        free(frames->arrived);
}

// ---- Placing ----

void frame_file_place(FrameFile *frames)
{
    if (!frames || !frames->unplaced)
        return;
    SharedFile *file = frames->file;
    worker_wait(frames->encoder);
    uint64_t own[FRAME_SECTIONS], before[FRAME_SECTIONS], all[FRAME_SECTIONS];
    for (int s = 0; s < FRAME_SECTIONS; s++)
        own[s] = frames->parts[s].size;
    counts_add_up(file->comm, own, FRAME_SECTIONS, before, all);

    Bytes head = {0}, tail = {0};
    frames->format->enclose(&frames->block, (int64_t)(all[0] + all[1] + all[2]), &head, &tail);
    const int64_t start = file->length, head_size = (int64_t)head.size, tail_size = (int64_t)tail.size;
    if (file->own != 0)
        head.size = tail.size = 0;
    shared_file_write(file, start, start, head);
    file->length += head_size;
    for (int s = 0; s < FRAME_SECTIONS; s++) {
        shared_file_write(file, start, file->length + (int64_t)before[s], frames->parts[s]);
        file->length += (int64_t)all[s];
        frames->parts[s] = (Bytes){0};
    }
    shared_file_write(file, start, file->length, tail);
    file->length += tail_size;
    for (FrameVector v = 0; v < FRAME_VECTORS; v++)
        free(frames->block.vector[v]);
    frames->unplaced = false;
}

bool frame_file_write(const Comm *comm, FileHandle handle, const System *system, const FrameFormat *format,
                      const Frame *frame, Error *error)
{
    Worker *disk = worker_create();
    SharedFile *file = shared_file_open(comm, handle, system_atom_count(system), disk);
    FrameFile *frames = frame_file_create(file, system, format);
    frame_file_add(frames, frame);
    frame_file_destroy(frames);
    const bool ok = shared_file_close(file, error);
    worker_destroy(disk);
    return ok;
}
