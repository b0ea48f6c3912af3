// Where systems come from. Each call returns a system that Halyard can run, or NULL and an error that names
// everything in the input that it cannot.
#pragma once

#include <stddef.h>

#include "core/error.h"
#include "core/system.h"

// Changes to the input's settings, each as KEY=VALUE (changes.h). A NULL pointer stands for none.
typedef struct {
    int count;
    const char *text[64];
} InputChanges;

// Reads a GROMACS run input (.tpr).
System *input_read_file(const char *path, const InputChanges *changes, Error *error);

// The same from memory. `name` is for messages.
System *input_read_bytes(const void *bytes, size_t size, const char *name, const InputChanges *changes, Error *error);

// The cases embedded in the program, of one tile each, and their named sizes, which come replicated. Both lists give
// NULL after the last.
const char *input_case_name(int index);
const char *input_size_name(int index);
System *input_read_changed_case(const char *name, const InputChanges *changes, Error *error);

// Repeats the system tiles[0] x tiles[1] x tiles[2] times, with all that depends on its size.
bool input_replicate(System *system, const int tiles[3], Error *error);
