// Output files, opened so that nothing is lost.
#pragma once

#include <stdio.h>

#include "app/options.h"

// Whether the command's outputs can be written, without harm to the input or to each other. Changes no file.
bool files_check(const Options *options, Error *error);

// Opens an output. With -backup, a file of that name first becomes #NAME.1#, or takes the next free number.
FILE *files_open(const Options *options, const char *path, Error *error);

// Whether all that was written to the file has arrived. files_close closes it either way.
bool files_flush(FILE *file, const char *path, Error *error);
bool files_close(FILE *file, const char *path, Error *error);
