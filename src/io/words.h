// What people type: numbers, and names that may be misspelt.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Each takes a decimal number and nothing else. A whole number beyond 64 bits becomes the nearest within them.
bool word_to_integer(const char *word, int64_t *value);
bool word_to_real(const char *word, double *value); // fails unless it is finite

// On a command line. A negative number is a value.
bool word_is_flag(const char *word);

// The fewest insertions, deletions, replacements and swaps of neighbours that turn one word into the other, whatever
// their letter case.
int word_distance(const char *a, const char *b);

// Adds a word of this length to a list that commas separate. A list that outgrows its `size` ends with "...".
void word_append(char *list, size_t size, const char *word, size_t length);
