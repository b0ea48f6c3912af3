// `report`
#include "app/report.h"

#include <string.h>

#include "app/commands.h"
#include "app/files.h"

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
static bool read_result(Report *report, const char *path, size_t skipped, Error *error)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", path + skipped);
    char *dot = strrchr(name, '.');
    if (dot && strcmp(dot, ".json") == 0)
        *dot = '\0';
    return report_read(report, path, name, error);
}

bool report_read_baseline(Report *report, const Options *options, Error *error)
{
    report->has_baseline = true;
    report->tolerance = options->tolerance;
    report->lenient = !options->strict;
    if (!report_read(report, options->baseline, "baseline", error))
        return false;
    if (*report->results->contradictions)
        return error_set(error, STATUS_BAD_INPUT, "the baseline %s contradicts itself: %s", options->baseline,
                         report->results->contradictions);
    return (report->count == 1 && report->results->valid) ||
           error_set(error, STATUS_BAD_INPUT, "the baseline %s must hold one result, which is VALID",
                     options->baseline);
}

static bool read_results(Report *report, const Options *options, Error *error)
{
    const Words *paths = &options->results;
    if (options->baseline && !report_read_baseline(report, options, error))
        return false;
    const size_t shared = shared_folders(paths);
    report->many_files = paths->count > 1;
    for (int n = 0; n < paths->count; n++) {
        const int before = report->count;
        if (!read_result(report, paths->word[n], shared, error))
            report_leave_out(report, before, error);
    }
    if (report->count == report->has_baseline)
        return report_accept(report, error); // which names the files
    report_finish(report);
    return true;
}

// An output that fails does not hold back the others. The first failure is the one to tell.
static bool write_all(const Options *options, OutputFile *files, const Report *report, Error *error)
{
    OutputFile *csv = &files[OUTPUT_CSV], *page = &files[OUTPUT_PAGE];
    if (output_file_open(csv, error))
        write_csv(csv->stream, report);
    bool ok = output_file_close(csv, error);
    Error *next = ok ? error : &(Error){0};
    if (output_file_open(page, next))
        write_page(page->stream, report);
    ok = output_file_close(page, next) && ok;
    if (!options->quiet)
        write_text(stdout, report);
    return ok && stream_flush(stdout, "standard output", error);
}

bool command_report(const Options *options, Error *error)
{
    Report report = {0};
    OutputFile files[OUTPUT_COUNT];
    const bool ok = read_results(&report, options, error) && files_check(options, files, error) &&
                    write_all(options, files, &report, error) && report_accept(&report, error);
    report_clear(&report);
    return ok;
}
