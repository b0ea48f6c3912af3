// `runs` and `score`
#include <errno.h>
#include <string.h>

#include "app/commands.h"
#include "app/files.h"
#include "app/flags.h"
#include "core/memory.h"
#include "tender/fields.h"
#include "tender/score.h"

// ---- runs ----

static bool write_runs(const Options *options, const Tender *tender, Error *error)
{
    const Words *words = &options->results;
    json_t *chosen = value_texts((const char *const *)words->word + 1, words->count - 1);
    json_t *names = tender_test_names(tender);
    bool ok = true;
    for (int n = 1; ok && n < words->count; n++)
        ok = texts_include(names, words->word[n]) ||
             unknown_word(*words->word, "test", words->word[n], json_incref(names), error);
    if (ok)
        tender_write_script(stdout, tender, chosen);
    json_decref(chosen);
    json_decref(names);
    return ok;
}

// ---- score ----

static bool is_folder(const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    return S_ISDIR(status.st_mode) ||
           error_set(error, STATUS_BAD_INPUT, "%s is not a folder, which a bid or a delivery must be", path);
}

// No output may take the place of a file that was read.
static bool check_outputs(const Options *options, const json_t *read, OutputFile *files, Error *error)
{
    char **paths = NEW(char *, json_array_size(read));
    for (size_t n = 0; n < json_array_size(read); n++)
        paths[n] = (char *)json_string_value(json_array_get(read, n));
    Options widened = *options;
    widened.results = (Words){paths, (int)json_array_size(read)};
    const bool ok = files_check(&widened, files, error);
    free((void *)paths);
    return ok;
}

// An output that fails does not hold back the others. The first failure is the one to tell.
static bool write_sheet(const Options *options, OutputFile *files, const json_t *sheet, Error *error)
{
    OutputFile *csv = &files[OUTPUT_CSV], *page = &files[OUTPUT_PAGE];
    Error later;
    bool ok = output_file_write_json(&files[OUTPUT_RESULT], sheet, false, error);
    if (output_file_open(csv, ok ? error : &later))
        score_write_csv(csv->stream, sheet);
    ok = output_file_close(csv, ok ? error : &later) && ok;
    if (output_file_open(page, ok ? error : &later))
        score_write_page(page->stream, sheet);
    ok = output_file_close(page, ok ? error : &later) && ok;
    if (!options->quiet)
        score_write_text(stdout, sheet);
    return ok && stream_flush(stdout, "standard output", error);
}

static bool score(const Options *options, const Tender *tender, Error *error)
{
    const Words *words = &options->results;
    for (int n = 1; n < words->count; n++)
        if (!is_folder(words->word[n], error))
            return false;
    if (options->delivered && !is_folder(options->delivered, error))
        return false;
    json_t *read = json_pack("[o]", json_string_nocheck(*words->word));
    json_t *sheet = score_bids(tender, words->word + 1, words->count - 1, options->delivered, read);
    OutputFile files[OUTPUT_COUNT];
    const bool ok = check_outputs(options, read, files, error) && write_sheet(options, files, sheet, error) &&
                    score_passes(sheet, error);
    json_decref(sheet);
    json_decref(read);
    return ok;
}

bool command_tender(const Options *options, Error *error)
{
    Tender tender = {0};
    json_t *spellings = flag_spellings(COMMAND_MDRUN);
    const bool ok = tender_read(&tender, *options->results.word, spellings, error) &&
                    (options->command == COMMAND_RUNS ? write_runs : score)(options, &tender, error);
    tender_clear(&tender);
    json_decref(spellings);
    return ok;
}
