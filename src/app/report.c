// `report`
#include <string.h>

#include "app/commands.h"
#include "app/files.h"
#include "report/compare.h"

// The length of the folders with which all the paths begin.
static size_t shared_folders(const Words *paths)
{
    size_t shared = 0;
    for (size_t length = 1; paths->word[0][length - 1]; length++) {
        for (int n = 1; n < paths->count; n++)
            if (strncmp(paths->word[0], paths->word[n], length) != 0)
                return shared;
        shared = paths->word[0][length - 1] == '/' ? length : shared;
    }
    return shared;
}

// A result goes by the part of its path that tells it from the others.
static bool read_result(Comparison *comparison, const char *path, size_t skipped, Error *error)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", path + skipped);
    char *dot = strrchr(name, '.');
    if (dot && strcmp(dot, ".json") == 0)
        *dot = '\0';
    return comparison_read(comparison, path, name, error);
}

static bool read_baseline(Comparison *comparison, const Options *options, Error *error)
{
    comparison->has_baseline = true;
    comparison->tolerance = options->tolerance;
    if (!comparison_read(comparison, options->baseline, "baseline", error))
        return false;
    return (comparison->count == 1 && comparison->results->valid) ||
           error_set(error, STATUS_BAD_INPUT, "the baseline %s must hold one result, which is VALID",
                     options->baseline);
}

static bool read_results(Comparison *comparison, const Options *options, Error *error)
{
    const Words *paths = &options->results;
    if (options->baseline && !read_baseline(comparison, options, error))
        return false;
    const size_t shared = shared_folders(paths);
    comparison->many_files = paths->count > 1;
    for (int n = 0; n < paths->count; n++)
        if (!read_result(comparison, paths->word[n], shared, error))
            return false;
    comparison_finish(comparison);
    return true;
}

static bool write_file(OutputFile *file, void (*write)(FILE *, const Comparison *), const Comparison *comparison,
                       Error *error)
{
    if (file->name && output_file_open(file, error))
        write(file->stream, comparison);
    return !file->name || (file->stream && output_file_close(file, error));
}

// An output that fails does not hold back the others. The first failure is the one to tell.
static bool write_all(const Options *options, OutputFile *files, const Comparison *comparison, Error *error)
{
    Error later;
    bool ok = write_file(&files[OUTPUT_CSV], write_csv, comparison, error);
    ok = write_file(&files[OUTPUT_PAGE], write_page, comparison, ok ? error : &later) && ok;
    if (!options->quiet)
        write_text(stdout, comparison);
    return ok && stream_flush(stdout, "standard output", error);
}

bool command_report(const Options *options, Error *error)
{
    Comparison comparison = {0};
    OutputFile files[OUTPUT_COUNT];
    const bool ok = read_results(&comparison, options, error) && files_check(options, files, error) &&
                    write_all(options, files, &comparison, error) &&
                    (!options->baseline || comparison_accept(&comparison, error));
    comparison_clear(&comparison);
    return ok;
}
