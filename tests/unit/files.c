#include "app/files.h"

#include <sys/inotify.h>
#include <sys/stat.h>

#include "devices/folder.h"
#include "support/testing.h"

static Error error;

static bool check_log(const char *path)
{
    static Options options = {.command = COMMAND_MDRUN, .case_name = "water", .backup = true};
    snprintf(options.output_path[OUTPUT_LOG], PATH_MAX, "%s", path);
    static OutputFile files[OUTPUT_COUNT];
    return files_check(&options, files, &error);
}

// Another member or another job may be checking or opening that name at the same moment.
static void a_check_never_takes_the_name_of_an_output(void **state)
{
    const int watch = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watch, ".", IN_CREATE) >= 0);
    assert_true(check_log("md.log"));
    assert_int_equal(count_files("*") + count_files(".[!.]*"), 0);
    assert_int_equal(mkdir("last", 0700), 0);

    _Alignas(struct inotify_event) char events[4096];
    const ssize_t bytes = read(watch, events, sizeof events);
    const char *name = "";
    for (ssize_t next = 0; next < bytes;) {
        const struct inotify_event *event = (const void *)(events + next);
        name = event->name;
        assert_string_not_equal(name, "md.log");
        next += (ssize_t)(sizeof *event + event->len);
    }
    assert_string_equal(name, "last");
    close(watch);
}

static void a_check_spares_the_draft_of_another_job(void **state)
{
    assert_int_equal(fclose(fopen(".halyard.1.part", "w")), 0);
    assert_true(check_log("md.log"));
    assert_int_equal(count_files(".[!.]*"), 1);
    assert_int_equal(access(".halyard.1.part", F_OK), 0);
}

static void a_refusal_names_the_cause(void **state)
{
    char long_name[NAME_MAX + 2] = "";
    memset(long_name, 'a', NAME_MAX + 1);
    assert_int_equal(fclose(fopen("file", "w")), 0);
    const char *cases[][2] = {
        {"absent/md.log", "No such file"}, {"file/md.log", "Not a directory"}, {long_name, "too long"}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        assert_false(check_log(cases[c][0]));
        assert_int_equal(error.status, STATUS_BAD_INPUT);
        assert_non_null(strstr(error.message, cases[c][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(a_check_never_takes_the_name_of_an_output),
        TEST_IN_FOLDER(a_check_spares_the_draft_of_another_job),
        TEST_IN_FOLDER(a_refusal_names_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
