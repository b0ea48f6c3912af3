#include "app/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAFT_BYTES = PATH_MAX + 32 };

static bool cannot_write(const char *path, Status status, Error *error)
{
    return error_set(error, status, "cannot write %s: %s", path, strerror(errno));
}

// The length of the path's folder, with its final slash.
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

// A device or a pipe holds nothing to keep, and is written in place.
static bool is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

// A new file beside `path`, whose name it leaves in `draft`.
static FILE *open_draft(const char *path, char draft[DRAFT_BYTES])
{
    for (int number = 1;; number++) {
        snprintf(draft, DRAFT_BYTES, "%.*s.halyard.%d.part", folder_length(path), path, number);
        FILE *file = fopen(draft, "wx");
        if (file || errno != EEXIST)
            return file;
    }
}

// Leaves the reason in errno. A file that is to be `moved` needs only a writable folder.
static bool is_writable(const char *path, bool moved)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        // A trial under the output's own name would collide with another process that checks or opens it.
        char draft[DRAFT_BYTES];
        FILE *trial = errno == ENOENT ? open_draft(path, draft) : NULL;
        return trial && fclose(trial) == 0 && unlink(draft) == 0;
    }
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    return access(moved && is_regular(path) ? folder : path, W_OK) == 0;
}

static bool are_distinct(const char *output, const char *other, Error *error)
{
    struct stat a, b;
    if (stat(output, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
        a.st_ino == b.st_ino)
        return error_set(error, STATUS_BAD_INPUT, "cannot write %s: it is the same file as %s", output, other);
    return true;
}

static bool spares_inputs(const Options *options, const char *path, Error *error)
{
    for (int n = 0; n < options->results.count; n++)
        if (!are_distinct(path, options->results.word[n], error))
            return false;
    if (options->command == COMMAND_REPORT)
        return !options->baseline || are_distinct(path, options->baseline, error);
    return options->case_name || are_distinct(path, options->input_path, error);
}

bool files_check(const Options *options, Error *error)
{
    for (Output output = 0; output < OUTPUT_COUNT; output++) {
        const char *path = options->output_path[output];
        if (!*path)
            continue;
        if (!is_writable(path, options->backup || output == OUTPUT_RESULT))
            return cannot_write(path, STATUS_BAD_INPUT, error);
        if (!spares_inputs(options, path, error))
            return false;
        for (Output other = 0; other < output; other++)
            if (!are_distinct(path, options->output_path[other], error))
                return false;
    }
    return true;
}

json_t *files_list(const Options *options)
{
    json_t *list = json_array();
    for (Output output = 0; output < OUTPUT_COUNT; output++) {
        const char *path = options->output_path[output];
        char folder[PATH_MAX + 1], full[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
        if (*path && realpath(folder, full))
            json_array_append_new(list, value_format("%s/%s", full, path + folder_length(path)));
    }
    return list;
}

bool files_back_up(const Options *options, const char *path, Error *error)
{
    if (!options->backup || !is_regular(path))
        return true;
    const int folder = folder_length(path);
    char backup[PATH_MAX + 16];
    struct stat status;
    int number = 1;
    do
        snprintf(backup, sizeof backup, "%.*s#%s.%d#", folder, path, path + folder, number++);
    while (lstat(backup, &status) == 0);
    if (rename(path, backup) != 0)
        return error_set(error, STATUS_FAILED, "cannot back up %s: %s", path, strerror(errno));
    if (!options->quiet)
        fprintf(stderr, "Backed up %s to %s\n", path, backup);
    return true;
}

FILE *files_open(const Options *options, const char *path, Error *error)
{
    if (!files_back_up(options, path, error))
        return NULL;
    FILE *file = fopen(path, "wb");
    if (!file)
        cannot_write(path, STATUS_FAILED, error);
    return file;
}

bool files_flush(FILE *file, const char *path, Error *error)
{
    if (fflush(file) != 0)
        return cannot_write(path, STATUS_FAILED, error);
    if (ferror(file)) // errno no longer tells why
        return error_set(error, STATUS_FAILED, "cannot write all of %s; is the disk full?", path);
    return true;
}

bool files_close(FILE *file, const char *path, Error *error)
{
    const bool flushed = files_flush(file, path, error);
    if (fclose(file) != 0 && flushed)
        return cannot_write(path, STATUS_FAILED, error);
    return flushed;
}

bool files_remove(const char *path, Error *error)
{
    return !is_regular(path) || unlink(path) == 0 || cannot_write(path, STATUS_FAILED, error);
}

bool files_write_json(const char *path, const json_t *document, Error *error)
{
    const bool in_place = access(path, F_OK) == 0 && !is_regular(path);
    char draft[DRAFT_BYTES];
    FILE *file = in_place ? fopen(path, "w") : open_draft(path, draft);
    if (!file)
        return cannot_write(path, STATUS_FAILED, error);
    const bool stored = json_dumpf(document, file, JSON_INDENT(2) | JSON_REAL_PRECISION(10)) == 0 &&
                        fputc('\n', file) != EOF && fflush(file) == 0 && (in_place || fsync(fileno(file)) == 0);
    if (!stored)
        cannot_write(path, STATUS_FAILED, error);
    const bool ok = (fclose(file) == 0 && stored && (in_place || rename(draft, path) == 0)) ||
                    (stored && cannot_write(path, STATUS_FAILED, error));
    if (!ok && !in_place)
        unlink(draft);
    return ok;
}
