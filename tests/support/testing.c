#include "support/testing.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// PoCL 3 can abort when two processes build the same program in one cache folder, so each gets its own. They still
// share compiled kernels through Halyard's cache.
__attribute__((constructor)) static void separate_pocl_cache(void)
{
    const char *shared = getenv("POCL_CACHE_DIR");
    char own[PATH_MAX];
    if (shared && snprintf(own, sizeof own, "%s/%d", shared, (int)getpid()) < PATH_MAX)
        setenv("POCL_CACHE_DIR", own, 1);
}

void check_near(double got, double want, double limit, const char *what, const char *file, int line)
{
    if (fabs(got - want) <= limit)
        return;
    print_error("%s is %.9g, should be %.9g within %.3g\n", what, got, want, limit);
    _fail(file, line);
}

double random_between(uint64_t *state, double low, double high)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * ldexp((double)(*state >> 11), -53);
}

double random_gaussian(uint64_t *state)
{
    const double radius = sqrt(-2 * log(1 - random_between(state, 0, 1)));
    return radius * cos(random_between(state, 0, 2 * M_PI));
}
