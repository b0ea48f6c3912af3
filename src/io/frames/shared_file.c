#include "io/frames/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"

// A rank's part is then at least 30 kB. Smaller ones would only contend for the file system's blocks.
enum { LEAST_ATOMS = 8192 };

// A file as the first rank finds it. Devices have other numbers on each node, so the time stands in for that.
typedef struct {
    char path[PATH_MAX];
    struct stat status;
} Identity;

static int open_same(const Identity *identity, int mode)
{
    const int descriptor = open(identity->path, mode | O_CLOEXEC | O_NONBLOCK);
    struct stat own;
    if (descriptor < 0 || (fstat(descriptor, &own) == 0 && own.st_ino == identity->status.st_ino &&
                           own.st_mtim.tv_sec == identity->status.st_mtim.tv_sec &&
                           own.st_mtim.tv_nsec == identity->status.st_mtim.tv_nsec))
        return descriptor;
    close(descriptor);
    return -1;
}

SharedFile *shared_file_open(const Comm *comm, FileHandle handle, int atoms, Worker *disk)
{
    const int rank = comm_rank(comm), ranks = comm_size(comm);
    Identity identity = {0};
    if (rank == 0 && handle.path && fstat(handle.descriptor, &identity.status) == 0)
        snprintf(identity.path, sizeof identity.path, "%s", handle.path);
    comm_broadcast(comm, 0, &identity, sizeof identity);

    // They are spread evenly over the ranks. Without O_DSYNC, an NFS client may write back whole pages, and with them
    // stale bytes of its neighbours' parts.
    const int wanted = *identity.path ? (int)fmin(fmax(floor((double)atoms / LEAST_ATOMS), 1), ranks) : 1;
    int descriptor = -1;
    if (wanted > 1 && (int64_t)rank * wanted % ranks < wanted)
        descriptor = open_same(&identity, disk ? O_WRONLY | O_DSYNC : O_RDONLY);
    if (rank == 0 && descriptor < 0)
        descriptor = dup(handle.descriptor);

    SharedFile *file = NEW(SharedFile, 1);
    *file = (SharedFile){comm,
                         handle.name,
                         .ranks = NEW(int, wanted),
                         .own = -1,
                         .length = identity.status.st_size,
                         .descriptor = descriptor,
                         .in_order = !*identity.path,
                         .disk = disk};
    bool *has = NEW(bool, ranks);
    comm_share(comm, &(bool){rank == 0 || descriptor >= 0}, has, sizeof *has);
    for (int r = 0; r < ranks; r++)
        if (has[r]) {
            file->own = r == rank ? file->count : file->own;
            file->ranks[file->count++] = r;
        }
    free(has);
    return file;
}

typedef struct {
    SharedFile *file;
    int64_t frame, offset;
    Bytes bytes;
} Write;

static void write_now(void *data)
{
    Write *job = data;
    SharedFile *file = job->file;
    if (!file->failure &&
        !descriptor_write(file->descriptor, job->bytes.data, job->bytes.size, file->in_order ? -1 : job->offset)) {
        file->whole_until = job->frame;
        file->failure = errno;
    }
    free(job->bytes.data);
    free(job);
}

void shared_file_write(SharedFile *file, int64_t frame, int64_t offset, Bytes bytes)
{
    if (bytes.size == 0) {
        free(bytes.data);
        return;
    }
    Write *job = NEW(Write, 1);
    *job = (Write){file, frame, offset, bytes};
    file->job = worker_add(file->disk, write_now, job, bytes.room);
}

static void sync_now(void *data)
{
    SharedFile *file = data;
    if (!file->failure && file->own >= 0 && !file->in_order && fdatasync(file->descriptor) != 0) {
        file->whole_until = INT64_MAX; // it is not known which frames are lost
        file->failure = errno;
    }
}

int64_t shared_file_sync(SharedFile *file)
{
    return file->job = worker_add(file->disk, sync_now, file, 0);
}

bool shared_file_has_failed(const SharedFile *file)
{
    return file && file->failure;
}

bool shared_file_close(SharedFile *file, Error *error)
{
    if (!file)
        return true;
    if (file->disk)
        worker_wait_for(file->disk, file->job);
    const int failure = file->failure;
    double cut = failure ? -(double)file->whole_until : -INFINITY;
    comm_max(file->comm, &cut, 1);
    const bool is_whole = -cut > (double)file->length || file->own != 0 || file->in_order ||
                          ftruncate(file->descriptor, (off_t)-cut) == 0;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (failure)
        error_set(error, STATUS_FAILED, "cannot write %s: %s%s", file->name, strerror(failure),
                  is_whole ? "" : "; it ends with a part of a frame");
    const bool ok = comm_agree(file->comm, !failure, error);
    free(file->ranks);
    free(file);
    return ok;
}
