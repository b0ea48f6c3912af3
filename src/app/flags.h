// The table of flags, which drives the parser, the help, the ranks' agreement and the list of what is not applied.
// A new flag is a row in flags.c and a field in Options.
#pragma once

#include "app/options.h"

// Beside each kind: the type of its field in Options.
typedef enum {
    FLAG_BOOLEAN,  // bool
    FLAG_INT,      // int
    FLAG_TRIPLE,   // int[3]
    FLAG_STEPS,    // int64_t
    FLAG_REAL,     // double
    FLAG_POSITIVE, // double
    FLAG_CHOICE,   // an enumeration, in the order of the flag's values
    FLAG_NAME,     // const char *: one of the flag's values, or NULL for the first, which is `auto`
    FLAG_TEXT,     // const char *
    FLAG_FILE,     // const char *: as in GROMACS, the name may be left out, and is then empty
    FLAG_CHANGE,   // InputChanges, to which each use of the flag adds
    FLAG_WORDS     // Words: all up to the next flag
} FlagKind;

// Which ranks must agree on a flag, because a launcher can give each its own command line.
typedef enum {
    AGREE_JOB,   // all ranks
    AGREE_RUN,   // those of a member of an ensemble, and otherwise all
    AGREE_FIRST, // only the first of those acts on it, so it must have the flag if any has
    AGREE_NONE   // it describes the rank's own hardware, paths or terminal
} Agreement;

// Whether a run, as it has been planned, does what a flag asks. A flag that says `auto`, `no` or `off` asks nothing.
typedef struct PlannedRun PlannedRun;
typedef bool Applied(const PlannedRun *run, const void *field);

typedef struct {
    const char *name;
    size_t field, size; // in Options
    FlagKind kind;
    unsigned commands; // a bit for each that takes it
    Agreement agreement;
    unsigned hidden;     // a bit for each command whose help shows it only with -hidden
    const char *values;  // for the help; a choice's words are separated by '|'
    const char *help;    // NULL if the next row's covers this flag too
    const char *heading; // of the rows from this one on, in the help for all commands
    Applied *applied;    // NULL: always
    const char *feature; // of GROMACS, which Halyard lacks: the flag is refused, unless it says 0 or `no`
    int least, most;     // of a whole number; 0 for `most` leaves it to the type
} CommandFlag;

extern const CommandFlag flags[]; // ends with a row that has no name

// The flag that a word such as -v, --v or -nov names, or NULL.
const CommandFlag *flag_named(const char *word, bool *negated);

// A flag's last use on the command line, with its values up to the third; no words if it was not given.
Words flag_typed(const Options *options, const CommandFlag *flag);

// A new object that maps each spelling of the command's flags, such as --nov, to the plain one, -v.
json_t *flag_spellings(Command command);
