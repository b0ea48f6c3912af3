// A libFuzzer target for the .tpr reader. tests/fuzz/run builds and runs it.
#include <math.h>
#include <stdlib.h>

#include "core/embedded.h"
#include "io/input.h"

const EmbeddedFile embedded_cases[] = {{NULL}}, embedded_energies[] = {{NULL}};

// What the reader accepts must be safe to walk, to sum and to replicate, and what it refuses must have a message.
static void try_input(const uint8_t *bytes, size_t size, const InputChanges *changes)
{
    Error error = {0};
    System *system = input_read_bytes(bytes, size, "file", changes, &error);
    if (system && !(isfinite(system_totals(system).charge_squared) && isfinite(system_group_radius(system))))
        abort();
    const bool ok = system && input_replicate(system, (int[]){2, 1, 3}, &error);
    if (!ok && (error.status != STATUS_BAD_INPUT || !*error.message))
        abort();
    system_destroy(system);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    // These make new companions from the file's own values.
    static const InputChanges changes = {
        6, {"vdwtype=pme", "fourier-nx=0", "tcoupl=nose-hoover", "ref-t=300", "tau-t=1", "dt=0.001"}};
    try_input(bytes, size, NULL);
    try_input(bytes, size, &changes);
    return 0;
}
