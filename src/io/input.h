// Where systems come from. Each call returns a system of one tile that Halyard can run, or NULL and an error that
// names everything in the input that it cannot.
#pragma once

#include <stddef.h>

#include "core/error.h"
#include "core/system.h"

// Reads a GROMACS run input (.tpr).
System *input_read_file(const char *path, Error *error);

// The same from memory. `name` is for messages.
System *input_read_bytes(const void *bytes, size_t size, const char *name, Error *error);

// The cases embedded in the program. input_case_name gives NULL after the last.
const char *input_case_name(int index);
System *input_read_case(const char *name, Error *error);

// Makes a system of one tile into one of tiles[0] x tiles[1] x tiles[2], with its PME grid and degrees of freedom.
bool input_replicate(System *system, const int tiles[3], Error *error);
