// One output file, written so that neither it nor an earlier file of its name is lost.
//
// A link is followed, and stays a link. A device or a pipe holds nothing to keep, and is written in place. An earlier
// file becomes the backup #NAME.1#, or takes the next free number. With -nobackup it goes once the new file is whole,
// but a file that another job has put there since output_file_find is always backed up.
#pragma once

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "app/options.h"
#include "io/frames/shared_file.h"
#include "output/values.h"

typedef struct {
    const char *name; // as the user knows it; NULL if the command does not write this output
    bool backup, quiet;
    int most_backups; // as in Options
    Continued continued;

    char path[PATH_MAX];                     // where the name leads; absolute, unless it is written in place
    struct stat found;                       // the earlier file; zeros if there was none
    char draft[PATH_MAX], earlier[PATH_MAX]; // the names of the new file until it is whole, and of one set aside
    FILE *stream, *reserve;
} OutputFile;

// Fills in an output that has its first five fields, and says whether it can be written. Changes no file.
bool output_file_find(OutputFile *file, Error *error);
// Fails if the earlier file has as many backups as it may have.
bool output_file_may_back_up(const OutputFile *file, Error *error);

// Takes an earlier file from the name now, so that it cannot pass for the work of a run that is killed.
bool output_file_set_aside(OutputFile *file, Error *error);
// With -nobackup, removes what was set aside. Call it when the file of a finished run is whole.
void output_file_drop_earlier(OutputFile *file);

// Holds room on the file's disk, if there is any, until it is released, or the file is opened or closed.
void output_file_reserve(OutputFile *file, size_t bytes);
void output_file_release(OutputFile *file);

// Opens the file under its own name, to be read as it grows. One that is continued is cut back first, and is
// refused if another job has locked it.
FILE *output_file_open_live(OutputFile *file, Error *error);
// Has other jobs refused the name while the file is open. Without locks, they back it up, and it grows there.
void output_file_lock(OutputFile *file);
// Opens a draft, so that the name holds a whole file or none, whenever the program dies. Gives NULL if that fails or
// there is no name; output_file_close tells which. A draft takes the name if all of it is stored, and is removed if
// not.
FILE *output_file_open(OutputFile *file, Error *error);
bool output_file_close(OutputFile *file, Error *error);
// Closes a draft that is known not to be whole, and removes it.
void output_file_discard(OutputFile *file);

// The same two for a file that is written again and again. Its draft is that of a killed run, if there is one. It then
// replaces the file that is continued, or that was written last, in one step. Any other is backed up, even with
// -nobackup. After a failure, the caller discards the draft.
FILE *output_file_open_successor(OutputFile *file, Error *error);
bool output_file_succeed(OutputFile *file, Error *error);

// For the ranks to write an open file together, past its stream. Any rank may ask; `name` is for its messages.
FileHandle output_file_handle(const OutputFile *file, const char *name);

// Opens and closes, for a result. That of a `finished` run drops the earlier one, or goes to standard output if it
// cannot be stored.
bool output_file_write_json(OutputFile *file, const json_t *document, bool finished, Error *error);

// Whether all that was written to a stream has arrived.
bool stream_flush(FILE *stream, const char *name, Error *error);
