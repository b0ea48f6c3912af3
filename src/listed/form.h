// What differs between the device form of the listed terms and their SIMD form; see backends/forms.h.
#pragma once

#include "backends/device.h"
#include "listed/kernels/items.h"

typedef struct {
    const KernelCode *assign, *forces;
    // Lists and counts this rank's items, of `all` in the system, and returns the lanes that their forces take. Blocks.
    int (*list_items)(Device *device, Stream *stream, Kernel *assign, ListedArgs *args, const int64_t *all);
} ListedForm;
