// What the writers and the readers of result files share: JSON values from C values that Jansson would refuse, and the
// version of the schema. Each json_t is a new reference.
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum { RECORD_VERSION = 1 };

// Any bytes; those that are not UTF-8 become U+FFFD. NULL gives null.
json_t *value_text(const char *bytes);
json_t *value_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Both strings, with the separator unless the first is empty. Takes over both references.
json_t *value_join(json_t *text, const char *separator, json_t *more);

// An array of texts; and the strings of an array as one, for which it takes over the reference.
json_t *value_texts(const char *const *words, int count);
json_t *value_list(json_t *array, const char *separator);

// Null for an empty text too.
json_t *value_text_if_any(const char *bytes);

// Null unless the number is finite.
json_t *value_number(double number);

// A field of an object; "" or NAN if it is missing or of another type.
const char *text_in(const json_t *object, const char *key);
double number_in(const json_t *object, const char *key);

// Like json_equal, but 1 equals 1.0, because a tool that rewrites a file may turn one into the other.
bool value_equal(const json_t *a, const json_t *b);
