// Reads the big-endian primitives of a .tpr file from memory. The first failure sticks: it fills the error, and every
// later read gives 0, so a parser need look at `failed` only before it uses a value as an index.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

typedef struct {
    const unsigned char *next, *end;
    int real_size;    // 4 or 8
    bool packed;      // small types have their own size; otherwise they take 4 bytes, as in XDR
    const char *part; // of the file, for messages
    bool failed;
    Error *error;
} Cursor;

// Points into the file, and has no final NUL.
typedef struct {
    const char *start;
    size_t length;
} Text;

// A type is a letter: b bool, c 8 bits, h 16 bits, i 32 bits, l 64 bits; f float, d double, r the file's real.
int64_t cursor_integer(Cursor *cursor, char type);
double cursor_number(Cursor *cursor, char type); // of any type
int cursor_int(Cursor *cursor);
double cursor_real(Cursor *cursor);
Text cursor_text(Cursor *cursor);

// Skips `count` records. A layout has a letter for each value of a record.
void cursor_skip(Cursor *cursor, const char *layout, int64_t count);

// Fails unless `count` records are left. Ask before allocating for them.
bool cursor_has(Cursor *cursor, const char *layout, int64_t count);

// Reads a count of records that each hold at least `layout`, and checks that they are there.
int cursor_count(Cursor *cursor, const char *layout);

// Reads an index, which must be below `limit`.
int cursor_index(Cursor *cursor, int limit, const char *what);

// Fails, naming `what` as the damage, unless `condition` holds. Returns whether all is still well.
bool cursor_require(Cursor *cursor, bool condition, const char *what);

bool text_equals(Text text, const char *string);

// Makes a string of as much as fits, with '?' for what is not printable ASCII.
void text_copy(Text text, char *string, size_t size);
