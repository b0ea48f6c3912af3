// cmocka, and what every test needs beside it.
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// Fails for NaN too.
#define assert_near(got, want, limit) check_near(got, want, limit, #got, __FILE__, __LINE__)
void check_near(double got, double want, double limit, const char *what, const char *file, int line);

// The next of a seeded sequence, uniform in [low, high).
double random_between(uint64_t *state, double low, double high);

// The same, normal with mean 0 and variance 1.
double random_gaussian(uint64_t *state);
