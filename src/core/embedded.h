// A file built into the program by embed_files, of cmake/Embed.cmake.
#pragma once

#include <stddef.h>

// A table of these ends with an entry whose name is NULL.
typedef struct {
    const char *name;
    const char *bytes; // followed by a NUL that `size` does not count, so a text file is also a string
    size_t size;
} EmbeddedFile;
