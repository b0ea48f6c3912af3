// For tests that each work in a new, empty folder, which is also the kernel cache.
#pragma once

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEST_IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

static inline int enter_folder(void **path)
{
    *path = strdup("/tmp/halyard-cache-XXXXXX");
    return !*path || !mkdtemp(*path) || chdir(*path) || setenv("HALYARD_CACHE_DIR", *path, 1);
}

static inline int remove_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int leave_folder(void **path)
{
    const int failed = chdir("/") || nftw(*path, remove_file, 8, FTW_DEPTH | FTW_PHYS);
    free(*path);
    return failed;
}

static inline int count_files(const char *pattern)
{
    glob_t found;
    const int count = glob(pattern, 0, NULL, &found) == 0 ? (int)found.gl_pathc : 0;
    globfree(&found);
    return count;
}
