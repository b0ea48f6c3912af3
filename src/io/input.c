#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/changes.h"
#include "io/convert.h"
#include "io/sha256.h"
#include "io/support.h"
#include "io/validate.h"
#include "io/whole.h"
#include "io/words.h"

System *input_read_bytes(const void *bytes, size_t size, const char *name, const InputChanges *changes, Error *error)
{
    Error cause;
    char idle[sizeof((System *)0)->not_applied] = "";
    Tpr *tpr = tpr_create(bytes, size, &cause);
    const bool changed = changes && changes->count > 0;
    if (tpr && changed && !changes_apply(tpr, changes->text, changes->count, idle, sizeof idle, error)) {
        tpr_destroy(tpr);
        return NULL;
    }
    System *system = tpr && support_check(tpr, &cause) ? convert_to_system(tpr, &cause) : NULL;
    const char *with = tpr && changed ? " with -set" : "";
    tpr_destroy(tpr);
    if (!system || !validate_system(system, &cause)) {
        system_destroy(system);
        error_set(error, cause.status, "%s%s: %s", name, with, cause.message);
        return NULL;
    }
    word_append(system->not_applied, sizeof system->not_applied, idle, strlen(idle));
    sha256_text(bytes, size, system->sha256);
    whole_groups(system);
    return system;
}

// Returns why it failed, or NULL.
static const char *read_start(int file, char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(file, bytes + done, size - done, (off_t)done);
        if (got <= 0)
            return got < 0 ? strerror(errno) : "it became shorter while it was read";
        done += got;
    }
    return NULL;
}

// The bytes are a copy, so that what is parsed is what is hashed, whatever happens to the file meanwhile.
static System *read_open_file(int file, size_t size, const char *path, const InputChanges *changes, Error *error)
{
    // A huge file that is named by mistake is refused by its header, and so costs no memory.
    char header[TPR_HEADER_BYTES];
    Error cause;
    const char *failure = read_start(file, header, size < sizeof header ? size : sizeof header);
    if (!failure && size > sizeof header && !tpr_check_header(header, size, &cause)) {
        error_set(error, cause.status, "%s: %s", path, cause.message);
        return NULL;
    }
    char *bytes = failure ? NULL : malloc(size);
    if (!failure)
        failure = bytes ? read_start(file, bytes, size) : "it does not fit in memory";
    if (failure)
        error_set(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, failure);
    System *system = failure ? NULL : input_read_bytes(bytes, size, path, changes, error);
    free(bytes);
    return system;
}

System *input_read_file(const char *path, const InputChanges *changes, Error *error)
{
    const int file = open(path, O_RDONLY | O_NONBLOCK); // a named pipe must not hang the run
    struct stat status;
    System *system = NULL;
    if (file < 0 || fstat(file, &status) != 0)
        error_set(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        error_set(error, STATUS_BAD_INPUT, "cannot read %s: it is not a regular file", path);
    else if (status.st_size == 0)
        error_set(error, STATUS_BAD_INPUT, "cannot read %s: it is empty", path);
    else
        system = read_open_file(file, status.st_size, path, changes, error);
    if (file >= 0)
        close(file);
    return system;
}
