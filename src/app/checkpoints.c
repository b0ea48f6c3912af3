#include "app/checkpoints.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "app/continuation.h"
#include "core/memory.h"
#include "io/frames/frame_file.h"

// What a checkpoint waits for.
typedef enum { IDLE, ENCODING, WRITING, NAMING } Phase;

struct Checkpoints {
    const Comm *comm;
    const System *system;
    const char *name;
    OutputFile *files;
    SharedFile *series[MARK_LOG];
    Worker *disk;
    OutputCost cost;
    bool failed;
    Error error;

    // The one that is under way.
    Phase phase;
    Checkpoint checkpoint;
    SharedFile *draft;
    FrameFile *atoms;
    int64_t job;  // of the disk's thread, which ends the phase
    bool unnamed; // that thread's answer, with `error`
};

Checkpoints *checkpoints_create(const Comm *comm, const System *system, const char *name,
                                OutputFile files[OUTPUT_COUNT], SharedFile *const series[MARK_LOG], Worker *disk)
{
    Checkpoints *c = NEW(Checkpoints, 1);
    *c = (Checkpoints){comm, system, name, files, .disk = disk};
    memcpy(c->series, series, sizeof c->series);
    return c;
}

bool checkpoints_destroy(Checkpoints *c, Error *error)
{
    const bool ok = !c || c->error.status == STATUS_OK;
    if (!ok)
        *error = c->error;
    free(c);
    return ok;
}

bool checkpoints_are_idle(const Checkpoints *c)
{
    return c->phase == IDLE;
}

bool checkpoints_have_failed(const Checkpoints *c)
{
    return c->failed;
}

void checkpoints_add_cost(const Checkpoints *c, OutputCost *cost)
{
    cost->bytes += c->cost.bytes;
    cost->writers = int_max(cost->writers, c->cost.writers);
}

static void become_idle(Checkpoints *c, bool failed)
{
    output_file_discard(&c->files[OUTPUT_CHECKPOINT]);
    checkpoint_clear(&c->checkpoint);
    c->failed |= failed;
    c->phase = IDLE;
}

void checkpoints_begin(Checkpoints *c, Checkpoint checkpoint, const Frame *frame)
{
    OutputFile *output = &c->files[OUTPUT_CHECKPOINT];
    c->checkpoint = checkpoint;
    if (!comm_agree(c->comm, comm_rank(c->comm) > 0 || output_file_open_successor(output, &c->error), &c->error)) {
        become_idle(c, true);
        return;
    }
    c->draft = shared_file_open(c->comm, output_file_handle(output, c->name), system_atom_count(c->system), c->disk);
    c->atoms = frame_file_create(c->draft, c->system, &checkpoint_format);
    frame_file_add(c->atoms, frame);
    c->phase = ENCODING;
}

static void write_atoms(Checkpoints *c)
{
    c->checkpoint.checksum = frame_file_place(c->atoms);
    frame_file_destroy(c->atoms);
    for (int m = 0; m < MARK_LOG; m++)
        if (c->series[m])
            shared_file_sync(c->series[m]);
    c->job = shared_file_sync(c->draft);
    c->cost = (OutputCost){c->cost.bytes + c->draft->length, .writers = c->draft->count};
    c->phase = WRITING;
}

static bool finish_marks(Checkpoints *c, Error *error)
{
    for (int m = 0; m < MARKS; m++) {
        FileMark *mark = &c->checkpoint.marks[m];
        const OutputFile *file = &c->files[marked_outputs[m]];
        if (mark->exists && ((m == MARK_LOG && fdatasync(fileno(file->stream)) != 0) ||
                             !checkpoint_hash_ending(fileno(file->stream), mark->length, mark->ending)))
            return error_set(error, STATUS_FAILED, "cannot be written, because %s is not on the disk: %s", file->name,
                             strerror(errno));
    }
    return true;
}

// A job of the first rank's disk thread.
static void name_draft(void *data)
{
    Checkpoints *c = data;
    OutputFile *output = &c->files[OUTPUT_CHECKPOINT];
    Bytes ending = {0};
    Error cause;
    if (finish_marks(c, &cause) &&
        checkpoint_make_ending(&c->checkpoint, system_atom_count(c->system), &ending, &cause)) {
        fseeko(output->stream, 0, SEEK_END);
        fwrite(ending.data, 1, ending.size, output->stream);
        c->unnamed = !output_file_succeed(output, &c->error);
    } else {
        c->unnamed = !error_set(&c->error, cause.status, "%s %s", c->name, cause.message);
    }
    free(ending.data);
}

static bool on_any_rank(const Checkpoints *c, bool own)
{
    double any = own;
    comm_max(c->comm, &any, 1);
    return any > 0;
}

// A failed file of frames has an error of its own, and the checkpoint before stays, from which its frames come again.
static void finish_writing(Checkpoints *c)
{
    bool lost = false;
    for (int m = 0; m < MARK_LOG; m++)
        lost |= shared_file_has_failed(c->series[m]);
    lost = on_any_rank(c, lost);
    if (!shared_file_close(c->draft, &c->error) || lost) {
        become_idle(c, true);
        return;
    }
    if (comm_rank(c->comm) == 0)
        c->job = worker_add(c->disk, name_draft, c, 0);
    c->phase = NAMING;
}

void checkpoints_advance(Checkpoints *c, bool wait)
{
    while (c->phase != IDLE) {
        if (wait)
            worker_wait(c->disk);
        else if (on_any_rank(c, c->phase == ENCODING ? frame_file_is_encoding(c->atoms)
                                                     : !worker_has_done(c->disk, c->job)))
            return;
        if (c->phase == ENCODING)
            write_atoms(c);
        else if (c->phase == WRITING)
            finish_writing(c);
        else
            become_idle(c, on_any_rank(c, c->unnamed));
    }
}
