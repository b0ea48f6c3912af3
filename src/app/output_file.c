#include "app/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static bool cannot_write(const char *name, Status status, Error *error)
{
    return error_set(error, status, "cannot write %s: %s", name, strerror(errno));
}

// ---- Names. A function that fails leaves the reason in errno. ----

__attribute__((format(printf, 2, 3))) static bool make_path(char path[PATH_MAX], const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const bool fits = vsnprintf(path, PATH_MAX, format, values) < PATH_MAX;
    va_end(values);
    errno = fits ? errno : ENAMETOOLONG;
    return fits;
}

// With its final slash.
static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

static bool is_open_as(const struct stat *status, int descriptor)
{
    struct stat open;
    return fstat(descriptor, &open) == 0 && open.st_dev == status->st_dev && open.st_ino == status->st_ino;
}

// A link to /dev/stdout counts too, even if the shell has made that a file.
static bool is_written_in_place(const char *path)
{
    struct stat link, status;
    return lstat(path, &link) == 0 && stat(path, &status) == 0 &&
           (!S_ISREG(status.st_mode) ||
            (S_ISLNK(link.st_mode) && (is_open_as(&status, STDOUT_FILENO) || is_open_as(&status, STDERR_FILENO))));
}

// Like realpath, but the file at the end of the links need not exist. The caller has ruled out a loop.
static bool follow_links(const char *name, char path[PATH_MAX])
{
    char folder[PATH_MAX], next[PATH_MAX], target[PATH_MAX] = "";
    if (!make_path(next, "%.*s.", folder_length(name), name) || !realpath(next, folder) ||
        !make_path(path, "%s/%s", folder, basename(name)))
        return false;
    if (readlink(path, target, sizeof target - 1) < 0)
        return true;
    return make_path(next, "%s/%s", *target == '/' ? "" : folder, target) && follow_links(next, path);
}

// A new file beside `path`, whose name it leaves in `draft`.
static FILE *open_draft(const char *path, char draft[PATH_MAX])
{
    for (int number = 1; make_path(draft, "%.*s.halyard.%d.part", folder_length(path), path, number); number++) {
        FILE *stream = fopen(draft, "wx");
        if (stream || errno != EEXIST)
            return stream;
    }
    return NULL;
}

// Fails with EEXIST rather than replace a file. NFS cannot do that in one step.
static bool move(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL)
        return false;
    const bool taken = lstat(to, &(struct stat){0}) == 0;
    errno = EEXIST;
    return !taken && rename(from, to) == 0;
}

// ---- Earlier files ----

static bool is_unused(const OutputFile *file, Error *error)
{
    const int descriptor = open(file->path, O_RDONLY | O_NONBLOCK);
    const bool locked = descriptor >= 0 && flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (descriptor >= 0)
        close(descriptor);
    return !locked ||
           error_set(error, STATUS_BAD_INPUT,
                     "another job is writing %s; use another folder, or another name with -g or -deffnm", file->name);
}

static bool name_backup(const char *path, int number, char backup[PATH_MAX])
{
    return make_path(backup, "%.*s#%s.%d#", folder_length(path), path, basename(path), number);
}

bool output_file_may_back_up(const OutputFile *file, Error *error)
{
    if (!file->backup || file->continued.is || file->most_backups == 0 || !S_ISREG(file->found.st_mode) ||
        is_written_in_place(file->path))
        return true;
    char backup[PATH_MAX];
    for (int number = 1; number <= file->most_backups; number++)
        if (name_backup(file->path, number, backup) && lstat(backup, &(struct stat){0}) != 0)
            return true;
    return error_set(error, STATUS_BAD_INPUT, "%s exists, and GMX_MAXBACKUP allows it no %sbackup", file->name,
                     file->most_backups > 0 ? "further " : "");
}

bool output_file_find(OutputFile *file, Error *error)
{
    const bool exists = stat(file->name, &file->found) == 0;
    if (S_ISDIR(file->found.st_mode))
        errno = EISDIR;
    if (exists ? S_ISDIR(file->found.st_mode) : errno != ENOENT)
        return cannot_write(file->name, STATUS_BAD_INPUT, error);
    if (is_written_in_place(file->name))
        return (make_path(file->path, "%s", file->name) && access(file->path, W_OK) == 0) ||
               cannot_write(file->name, STATUS_BAD_INPUT, error);

    // A trial under the output's own name would collide with another process that checks or opens it.
    char draft[PATH_MAX];
    const bool spared = exists && !file->backup && access(file->name, W_OK) != 0;
    FILE *trial = !spared && follow_links(file->name, file->path) ? open_draft(file->path, draft) : NULL;
    if (!trial || fclose(trial) != 0 || unlink(draft) != 0)
        return cannot_write(file->name, STATUS_BAD_INPUT, error);
    return is_unused(file, error);
}

static bool was_found(const OutputFile *file, const struct stat *status)
{
    return status->st_ino == file->found.st_ino &&
           memcmp(&status->st_mtim, &file->found.st_mtim, sizeof status->st_mtim) == 0;
}

// Moves whatever has the name to a backup, and notes that in `earlier` if -nobackup lets it go.
static bool back_up(OutputFile *file, Error *error)
{
    struct stat status;
    if (lstat(file->path, &status) != 0)
        return true;
    const char *path = file->path;
    char backup[PATH_MAX];
    for (int number = 1;; number++) {
        if (name_backup(path, number, backup) && move(path, backup))
            break;
        if (errno != EEXIST) // with ENOENT, another job has moved it
            return errno == ENOENT ||
                   error_set(error, STATUS_FAILED, "cannot back up %s: %s", file->name, strerror(errno));
    }
    if (!file->backup && was_found(file, &status))
        memcpy(file->earlier, backup, sizeof backup);
    else if (!file->quiet && strcmp(basename(path), basename(file->name)) == 0)
        fprintf(stderr, "Backed up %s to %.*s%s\n", file->name, folder_length(file->name), file->name,
                basename(backup));
    else if (!file->quiet)
        fprintf(stderr, "Backed up %s to %s\n", file->name, backup);
    return true;
}

bool output_file_set_aside(OutputFile *file, Error *error)
{
    return !file->name || is_written_in_place(file->path) || (is_unused(file, error) && back_up(file, error));
}

void output_file_drop_earlier(OutputFile *file)
{
    if (*file->earlier)
        unlink(file->earlier);
    *file->earlier = '\0';
}

// ---- Room ----

// The reserve has no name, so that a run that is killed leaves nothing behind.
void output_file_reserve(OutputFile *file, size_t bytes)
{
    char draft[PATH_MAX];
    file->reserve = file->name && !is_written_in_place(file->path) ? open_draft(file->path, draft) : NULL;
    if (file->reserve && (unlink(draft) != 0 || posix_fallocate(fileno(file->reserve), 0, (off_t)bytes) != 0))
        output_file_release(file);
}

void output_file_release(OutputFile *file)
{
    if (file->reserve)
        fclose(file->reserve);
    file->reserve = NULL;
}

// ---- Writing ----

static FILE *open_continued(OutputFile *file, Error *error)
{
    if (!is_unused(file, error))
        return NULL;
    FILE *stream = fopen(file->path, "r+e");
    if (stream && ftruncate(fileno(stream), file->continued.length) == 0 && fseeko(stream, 0, SEEK_END) == 0)
        return file->stream = stream;
    cannot_write(file->name, STATUS_FAILED, error);
    if (stream)
        fclose(stream);
    return NULL;
}

// A checkpoint reads the file's ending back.
FILE *output_file_open_live(OutputFile *file, Error *error)
{
    if (is_written_in_place(file->path))
        return output_file_open(file, error);
    if (file->continued.is)
        return open_continued(file, error);
    while (output_file_set_aside(file, error)) {
        file->stream = fopen(file->path, "w+xe");
        if (file->stream || (errno != EEXIST && !cannot_write(file->name, STATUS_FAILED, error)))
            break;
    }
    return file->stream;
}

void output_file_lock(OutputFile *file)
{
    if (!is_written_in_place(file->path))
        flock(fileno(file->stream), LOCK_EX);
}

FILE *output_file_open(OutputFile *file, Error *error)
{
    if (!file->name)
        return NULL;
    output_file_release(file);
    file->stream = is_written_in_place(file->path) ? fopen(file->path, "a") : open_draft(file->path, file->draft);
    if (!file->stream)
        cannot_write(file->name, STATUS_FAILED, error);
    return file->stream;
}

bool stream_flush(FILE *stream, const char *name, Error *error)
{
    if (fflush(stream) != 0)
        return cannot_write(name, STATUS_FAILED, error);
    if (ferror(stream)) // errno no longer tells why
        return error_set(error, STATUS_FAILED, "cannot write all of %s; is the disk full?", name);
    return true;
}

static bool name_draft(OutputFile *file, Error *error)
{
    while (!move(file->draft, file->path)) {
        if (errno != EEXIST || is_written_in_place(file->path))
            return cannot_write(file->name, STATUS_FAILED, error);
        if (!back_up(file, error))
            return false;
    }
    return true;
}

bool output_file_close(OutputFile *file, Error *error)
{
    if (!file->stream)
        return !file->name;
    output_file_release(file);
    bool ok = stream_flush(file->stream, file->name, error) &&
              (!*file->draft || fsync(fileno(file->stream)) == 0 || cannot_write(file->name, STATUS_FAILED, error));
    if (fclose(file->stream) != 0 && ok)
        ok = cannot_write(file->name, STATUS_FAILED, error);
    file->stream = NULL;
    if (!*file->draft)
        return ok;
    const bool set_aside = *file->earlier; // and so the caller's to drop
    ok = ok && name_draft(file, error);
    if (!ok)
        unlink(file->draft);
    else if (!set_aside)
        output_file_drop_earlier(file);
    return ok;
}

// A draft that nobody has locked is a killed run's, unless its job has just given it the file's name.
FILE *output_file_open_successor(OutputFile *file, Error *error)
{
    const char *path = file->path;
    for (int number = 1; make_path(file->draft, "%.*s.%s.%d.part", folder_length(path), path, basename(path), number);
         number++) {
        struct stat status;
        const int descriptor = open(file->draft, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (descriptor < 0)
            break;
        const bool unused = (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
                            stat(file->draft, &status) == 0 && is_open_as(&status, descriptor);
        if (unused && ftruncate(descriptor, 0) == 0 && (file->stream = fdopen(descriptor, "w")))
            return file->stream;
        close(descriptor);
        if (unused)
            break;
    }
    cannot_write(file->name, STATUS_FAILED, error);
    return NULL;
}

bool output_file_succeed(OutputFile *file, Error *error)
{
    struct stat status;
    if (!stream_flush(file->stream, file->name, error))
        return false;
    const bool replaces = file->continued.is && lstat(file->path, &status) == 0 && was_found(file, &status);
    file->backup = true;
    if (fsync(fileno(file->stream)) != 0 || (replaces && rename(file->draft, file->path) != 0))
        return cannot_write(file->name, STATUS_FAILED, error);
    if (!replaces && !name_draft(file, error))
        return false;
    file->continued.is = fstat(fileno(file->stream), &file->found) == 0;
    fclose(file->stream);
    file->stream = NULL;
    return true;
}

void output_file_discard(OutputFile *file)
{
    if (!file->stream)
        return;
    if (*file->draft)
        unlink(file->draft);
    fclose(file->stream);
    file->stream = NULL;
}

FileHandle output_file_handle(const OutputFile *file, const char *name)
{
    if (!file->stream)
        return (FileHandle){name, NULL, -1};
    const char *path = *file->draft ? file->draft : is_written_in_place(file->path) ? NULL : file->path;
    return (FileHandle){name, path, fileno(file->stream)};
}

static void write_json(FILE *stream, const json_t *document, int layout)
{
    json_dumpf(document, stream, layout | JSON_REAL_PRECISION(10));
    fputc('\n', stream);
}

bool output_file_write_json(OutputFile *file, const json_t *document, bool finished, Error *error)
{
    if (output_file_open(file, error))
        write_json(file->stream, document, JSON_INDENT(2));
    const bool stored = output_file_close(file, error);
    if (stored && finished)
        output_file_drop_earlier(file);
    if (stored || !finished)
        return stored;
    write_json(stdout, document, JSON_COMPACT);
    const Error cause = *error;
    if (stream_flush(stdout, "", &(Error){0}))
        error_set(error, cause.status, "%s; the result is on standard output instead", cause.message);
    return false;
}
