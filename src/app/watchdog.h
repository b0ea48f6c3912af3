// Ends this process with an error when its time is up. That happens in a thread of its own and without MPI, so it works
// wherever the main thread hangs. The launcher then ends the other ranks.
#pragma once

#include <stdbool.h>

// Replaces any earlier setting. With `renewable`, progress earns the same time again. The message is copied; an empty
// one is not printed.
void watchdog_set(double seconds, bool renewable, const char *message);

// Cheap enough for every step.
void watchdog_note_progress(void);
