// Host memory. Running out of it ends the run, so callers never see NULL; check a size from a file before asking.
// Release with free().
#pragma once

#include <stddef.h>
#include <stdlib.h>

// Returns `count` zeroed elements.
void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull));

// Changes the length of an array, which may be NULL. New elements are not initialised.
void *memory_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

// From now on, large blocks go back to the system when they are freed. That costs fresh pages at each use, so it is for
// after the timed window.
void memory_return_large_blocks(void);

#define NEW(Type, count) ((Type *)memory_allocate(count, sizeof(Type)))
#define RESIZE(array, count) ((array) = memory_resize(array, count, sizeof *(array)))
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
