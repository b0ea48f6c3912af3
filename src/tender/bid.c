#include "tender/bid.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "tender/fields.h"

#define BAD_BID(...) error_set(error, STATUS_BAD_INPUT, __VA_ARGS__)

// clang-format off
static const Field bid_fields[] = {
    {"$schema", FIELD_TEXT, true}, {"schema_version", FIELD_COUNT, false}, {"bidder", FIELD_TEXT, false},
    {"system", FIELD_TEXT, false}, {"price", FIELD_POSITIVE, true}, {"patch", FIELD_OBJECT, true},
    {"commitments", FIELD_OBJECT, false}, {0}};
static const Field patch_fields[] = {{"file", FIELD_TEXT, false}, {"source_sha256", FIELD_SHA256, false}, {0}};
static const Field commitment_fields[] = {
    {"ns_per_day", FIELD_POSITIVE, false}, {"basis", FIELD_TEXT, false}, {"method", FIELD_TEXT, true},
    {"watts", FIELD_POSITIVE, true}, {0}};
// clang-format on

typedef struct {
    char text[PATH_MAX];
} Path;

// One that would be too long is empty, and so names no file.
static Path path_of(const char *folder, const char *name)
{
    Path path;
    const size_t length = strlen(folder);
    const char *slash = length == 0 || folder[length - 1] == '/' ? "" : "/";
    if (snprintf(path.text, sizeof path.text, "%s%s%s", folder, slash, name) >= PATH_MAX)
        *path.text = '\0';
    return path;
}

// Zeros if there is no such file.
static struct stat status_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

// A pipe in a bid would keep its reader waiting.
static bool note_file(const char *path, json_t *files, Error *error)
{
    const mode_t mode = status_of(path).st_mode;
    json_array_append_new(files, json_string_nocheck(path));
    return mode == 0 || S_ISREG(mode) || BAD_BID("%s is not a plain file", path);
}

// ---- bid.json ----

static bool check_commitment(json_t *commitment, const char *where, Error *error)
{
    if (!fields_check(commitment, commitment_fields, where, error))
        return false;
    const char *basis = text_in(commitment, "basis");
    if (strcmp(basis, "projected") == 0)
        return *text_in(commitment, "method") || BAD_BID("%s: a projection needs a 'method' that explains it", where);
    return strcmp(basis, "measured") == 0 ||
           unknown_word(where, "basis", basis, json_pack("[ss]", "measured", "projected"), error);
}

static bool check_commitments(const Tender *tender, json_t *commitments, const char *path, Error *error)
{
    json_t *names = tender_test_names(tender), *commitment;
    const char *name;
    size_t metered = 0;
    bool ok = true;
    json_object_foreach (commitments, name, commitment) {
        json_t *where = value_format("%s: the commitment for %.40s", path, name);
        ok = ok && (texts_include(names, name) || unknown_word(path, "test", name, json_incref(names), error)) &&
             check_commitment(commitment, json_string_value(where), error);
        metered += json_object_get(commitment, "watts") != NULL;
        json_decref(where);
    }
    json_decref(names);
    return ok && (metered == 0 || metered == json_object_size(commitments) ||
                  BAD_BID("%s: give 'watts' for every test or for none", path));
}

static bool check_patch(json_t *patch, const char *folder, const char *path, json_t *files, Error *error)
{
    json_t *where = value_format("%s: patch", path);
    const bool ok = fields_check(patch, patch_fields, json_string_value(where), error);
    json_decref(where);
    const char *name = text_in(patch, "file");
    const Path file = path_of(folder, name);
    return ok && note_file(file.text, files, error) &&
           ((!strchr(name, '/') && status_of(file.text).st_size > 0) ||
            BAD_BID("%s: the patch %s must be a file beside it, and not be empty", path, name));
}

json_t *bid_read(const Tender *tender, const char *folder, json_t *files, Error *error)
{
    const Path path = path_of(folder, "bid.json");
    json_t *bid = note_file(path.text, files, error) ? fields_read(path.text, bid_fields, error) : NULL;
    json_t *patch = json_object_get(bid, "patch");
    if (bid && check_commitments(tender, json_object_get(bid, "commitments"), path.text, error) &&
        (!patch || check_patch(patch, folder, path.text, files, error)))
        return bid;
    json_decref(bid);
    return NULL;
}

// ---- Results ----

// Archives from macOS bring hidden files, such as ._run-1.json.
static int is_visible(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

// A new array of the names in a folder, in order and with their bytes unchanged. NULL if it cannot be read.
static json_t *list_folder(const char *path)
{
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, is_visible, versionsort);
    json_t *names = count < 0 ? NULL : json_array();
    for (int n = 0; n < count; n++) {
        json_array_append_new(names, json_string_nocheck(entries[n]->d_name));
        free(entries[n]);
    }
    free((void *)entries);
    return names;
}

static bool is_json(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, ".json") == 0;
}

static void read_run(TestRuns *runs, const char *path, const char *name, json_t *files)
{
    Report *report = &runs->report;
    const int before = report->count;
    Error error = {0};
    json_t *record = note_file(path, files, &error) ? document_read(path, &error) : NULL;
    if (json_is_array(record)) {
        error_set(&error, STATUS_BAD_INPUT, "%s holds a list, as a screening does, and not one run", path);
        json_decref(record);
    } else if (record && report_add(report, record, path, name, &error)) {
        return;
    }
    json_array_append_new(runs->unreadable, value_text(error.message));
    while (report->count > before)
        json_decref(report->results[--report->count].record);
}

// Adds to `found` the paths of the JSON files, from the bid's folder.
static void find_runs(TestRuns *runs, const char *folder, const char *inner, int depth, json_t *found)
{
    json_t *names = list_folder(path_of(folder, inner).text);
    if (!names && errno != ENOENT)
        json_array_append_new(runs->unreadable,
                              value_format("cannot read %s: %s", path_of(folder, inner).text, strerror(errno)));
    for (size_t n = 0; n < json_array_size(names); n++) {
        const Path name = path_of(inner, json_string_value(json_array_get(names, n)));
        if (!S_ISDIR(status_of(path_of(folder, name.text).text).st_mode)) {
            if (is_json(name.text))
                json_array_append_new(found, json_string_nocheck(name.text));
        } else if (depth == 0) {
            find_runs(runs, folder, name.text, 1, found);
        } else {
            json_array_append_new(runs->unreadable, value_format("the folder %s lies too deep", name.text));
        }
    }
    json_decref(names);
}

TestRuns test_runs_read(const char *folder, const TenderTest *test, json_t *files)
{
    TestRuns runs = {.unreadable = json_array()};
    json_t *found = json_array();
    find_runs(&runs, folder, test->name, 0, found);
    if (json_array_size(found) > MOST_RUNS) {
        json_array_append_new(runs.unreadable, value_format("there are %zu result files, and the most is %d",
                                                            json_array_size(found), MOST_RUNS));
        json_array_clear(found);
    }
    for (size_t n = 0; n < json_array_size(found); n++) {
        const char *name = json_string_value(json_array_get(found, n));
        read_run(&runs, path_of(folder, name).text, name, files);
    }
    json_decref(found);
    return runs;
}

void test_runs_clear(TestRuns *runs)
{
    report_clear(&runs->report);
    json_decref(runs->unreadable);
}

json_t *bid_unread(const Tender *tender, const char *folder)
{
    json_t *names = list_folder(folder), *tests = tender_test_names(tender), *unread = json_array();
    for (size_t n = 0; n < json_array_size(names); n++) {
        const char *name = json_string_value(json_array_get(names, n));
        if (S_ISDIR(status_of(path_of(folder, name).text).st_mode) ? !texts_include(tests, name)
                                                                   : is_json(name) && strcmp(name, "bid.json") != 0)
            json_array_append_new(unread, value_text(name));
    }
    json_decref(names);
    json_decref(tests);
    return unread;
}
