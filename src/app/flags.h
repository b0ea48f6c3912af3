// The table of flags, which drives the parser, the help text and the list of what is not applied.
#pragma once

#include "app/options.h"

// Beside each kind: the type of its field in Options.
typedef enum {
    FLAG_BOOLEAN, // bool
    FLAG_INT,     // int
    FLAG_TRIPLE,  // int[3]
    FLAG_STEPS,   // int64_t
    FLAG_REAL,    // double
    FLAG_CHOICE,  // int: the place of the word among the flag's values
    FLAG_TEXT,    // const char *
    FLAG_CHANGE,  // InputChanges, to which each use of the flag adds
    FLAG_WORDS    // Words: all up to the next flag
} FlagKind;

// In the order of the help text.
typedef enum {
    GROUP_FILES,
    GROUP_RUN,
    GROUP_KERNELS,
    GROUP_LAUNCH,
    GROUP_COMPARING,
    GROUP_GENERAL,
    GROUP_TOLERATED,
    GROUP_COUNT
} FlagGroup;

// Which ranks must agree on a flag, because a launcher can give each its own command line.
typedef enum {
    AGREE_JOB,   // all ranks
    AGREE_RUN,   // those of a member of an ensemble, and otherwise all
    AGREE_FIRST, // only the first of those acts on it, so it must have the flag if any has
    AGREE_NONE   // it describes the rank's own hardware, paths or terminal
} Agreement;

typedef struct {
    const char *name;
    FlagGroup group;
    Agreement agreement;
    FlagKind kind;
    size_t field;       // its offset in Options; 0 if the value is checked and dropped
    const char *values; // for the help text; a choice's words are separated by '|'
    const char *help;
    int least, most; // of a whole number; 0 for `most` leaves it to the type
} Flag;

extern const Flag flags[];
extern const int flag_count;

// The flag's place in the table, or -1. The name has no dash.
int flag_find(const char *name);

bool flag_suits(const Flag *flag, Command command);
