// The objects of files that people write by hand, held against a table of their keys.
#pragma once

#include "core/error.h"
#include "output/values.h"

typedef enum {
    FIELD_TEXT,     // not empty
    FIELD_SHA256,   // 64 hexadecimal digits, which are put in lower case
    FIELD_POSITIVE, // a number from 1e-12 to 1e15
    FIELD_PERCENT,  // from 0 to below 100
    FIELD_COUNT,    // a whole number from 1
    FIELD_WHOLE,    // a whole number from 0
    FIELD_TRIPLE,   // three counts
    FIELD_TEXTS,
    FIELD_LIST,
    FIELD_OBJECT
} FieldKind;

// A table of these ends with a row that has no key.
typedef struct {
    const char *key;
    FieldKind kind;
    bool optional;
} Field;

// Whether the value is an object with these keys and no others. `where` begins the message, as in "a.json: rules".
bool fields_check(json_t *object, const Field *fields, const char *where, Error *error);

// Reads a file that holds one such object, without the control characters in its texts; or gives NULL.
json_t *fields_read(const char *path, const Field *fields, Error *error);

// Fails with a message that names the nearest of the `known` words, which are an array that it releases. `what` is the
// kind of word, such as "key".
bool unknown_word(const char *where, const char *what, const char *word, json_t *known, Error *error);

// Whether an array of strings has this one.
bool texts_include(const json_t *texts, const char *text);
