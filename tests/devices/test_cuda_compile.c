// The CUDA dialect, and the compiler's use of the cache. They need NVRTC but no GPU.
#include <elf.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/cuda/cuda.h"
#include "devices/folder.h"
#include "devices/probes.h"
#include "support/testing.h"

static void compile(const KernelCode *code, const void *flavour, int architecture)
{
    Error error;
    size_t bytes = 0;
    char *cubin = cuda_compile(code, flavour, architecture, &bytes, &error), entry[64];
    if (!cubin) {
        fail_msg("%s", error.message);
        return;
    }
    assert_memory_equal(cubin, ELFMAG, SELFMAG);
    const int length = snprintf(entry, sizeof entry, ".text.%s", code->name);
    assert_non_null(memmem(cubin, bytes, entry, (size_t)length + 1));
    free(cubin);
}

static void the_dialect_compiles(void **state)
{
    (void)state;
    compile(&cooperate_code, &(NoFlavour){0}, 90);
    compile(&evaluate_code, NULL, 90);
    compile(&contend_code, NULL, 90);
    compile(&contend_code, NULL, 75); // has no vector atomics
}

static struct stat status_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status;
}

static void the_cache_answers_only_the_same_question(void **state)
{
    (void)state;
    glob_t entries;
    compile(&scale_code, &(ScaleFlavour){1, 2}, 90);
    assert_int_equal(glob("*", 0, NULL, &entries), 0);
    const char *path = entries.gl_pathv[0];
    const struct stat first = status_of(path);
    compile(&scale_code, &(ScaleFlavour){1, 2}, 90);
    assert_int_equal(status_of(path).st_ino, first.st_ino); // a second store would have made a new file

    assert_int_equal(truncate(path, first.st_size / 2), 0);
    compile(&scale_code, &(ScaleFlavour){1, 2}, 90);
    assert_int_equal(status_of(path).st_size, first.st_size);
    globfree(&entries);

    KernelCode wider = scale_code;
    wider.block_teams = 8;
    compile(&wider, &(ScaleFlavour){1, 2}, 90);
    compile(&scale_code, &(ScaleFlavour){2, 1}, 90);
    compile(&scale_code, &(ScaleFlavour){1, 2}, 80);
    assert_int_equal(count_files("*"), 4);
}

static void a_failure_brings_the_compilers_log(void **state)
{
    (void)state;
    Error error;
    KernelCode wrong = contend_code;
    wrong.args_bytes += 4;
    assert_null(cuda_compile(&wrong, NULL, 90, &(size_t){0}, &error));
    assert_non_null(strstr(error.message, "kernel contend"));
    assert_non_null(strstr(error.message, "layout differs"));
}

static void gpus_that_the_toolkit_does_not_know(void **state)
{
    (void)state;
    Error error;
    size_t bytes = 0;
    char *ptx = cuda_compile(&contend_code, NULL, 990, &bytes, &error);
    assert_true(ptx && strnlen(ptx, bytes) == bytes - 1 && strstr(ptx, ".entry contend"));
    free(ptx);
    assert_null(cuda_compile(&contend_code, NULL, 30, &bytes, &error));
    assert_non_null(strstr(error.message, "has dropped this GPU's architecture, sm_30"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(the_dialect_compiles),
        TEST_IN_FOLDER(the_cache_answers_only_the_same_question),
        TEST_IN_FOLDER(a_failure_brings_the_compilers_log),
        TEST_IN_FOLDER(gpus_that_the_toolkit_does_not_know),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
