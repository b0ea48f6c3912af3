// A libFuzzer target for the reader of checkpoints. tests/fuzz/run builds and runs it.
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/memory.h"
#include "io/frames/checkpoint.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

// What the reader accepts must be safe to index, and must be accepted again when it has been written.
static bool try_description(const char *description, int file, Error *error)
{
    Checkpoint checkpoint;
    StoredAtom atoms[64];
    Bytes ending = {0};
    bool ok = checkpoint_parse(description, &checkpoint, error);
    require(!ok || checkpoint_make_ending(&checkpoint, LENGTH(atoms), &ending, error));
    const RunState *state = &checkpoint.state;
    ok = ok && checkpoint_read_atoms(file, state, 0, LENGTH(atoms), atoms, &(uint64_t){0}, error);
    for (int i = 0; ok && i < LENGTH(atoms); i++)
        require(isfinite(state->faces[0][atoms[i].domain / state->domains[2] / state->domains[1] + 1]));
    free(ending.data);
    checkpoint_clear(&checkpoint);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const int file = memfd_create("checkpoint", 0);
    require(descriptor_write(file, bytes, size, 0));
    Error error = {0};
    char *description = checkpoint_read_description(file, &error);
    require(description || (error.status == STATUS_BAD_INPUT && *error.message));

    // No change gets past the hash, so the description is also taken without it.
    const char *start = memmem(bytes, size, "{\"", 2);
    const size_t rest = start ? (const char *)bytes + size - start : 0;
    if (!description && rest > 64)
        description = strndup(start, rest - 64);
    error = (Error){0};
    require(!description || try_description(description, file, &error) ||
            (error.status == STATUS_BAD_INPUT && *error.message));
    free(description);
    close(file);
    return 0;
}
