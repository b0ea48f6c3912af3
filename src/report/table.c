// A comparison in words, as a table of text, and as CSV.
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "report/compare.h"

// ---- Cells ----

// At least three digits, and no exponent.
static json_t *figure(double value)
{
    return isnan(value) ? json_string("") : value_format("%.*f", value < 1 ? 4 : value < 100 ? 2 : 1, value);
}

static json_t *percentage(double ratio)
{
    return isnan(ratio) ? json_string("") : value_format("%.1f%%", 100 * ratio);
}

static json_t *hardware(const Result *result)
{
    if (result->gpus > 0)
        return value_format("%d x %s (%s)", result->gpus, result->device, result->backend);
    if (result->threads > 0)
        return value_format("%d thread%s of %s", result->threads, result->threads == 1 ? "" : "s", result->device);
    return json_string("");
}

json_t *table_cell(const Result *result, Column column)
{
    switch (column) {
    case COLUMN_NAME:
        return json_string(result->name);
    case COLUMN_LABEL:
        return json_string(result->label);
    case COLUMN_HOST:
        if (result->nodes > 1)
            return value_format("%s and %d more", result->host, result->nodes - 1);
        return json_string(isnan(result->screening_tolerance) ? result->host : ""); // else it is in the name
    case COLUMN_HARDWARE:
        return hardware(result);
    case COLUMN_CASE:
        return value_format("%d", result->case_number);
    case COLUMN_RANKS:
        return value_format("%.0zu", json_array_size(result->ranks));
    case COLUMN_SPEED:
        return figure(result->ns_per_day);
    case COLUMN_THROUGHPUT:
        return figure(1e-6 * result->atom_steps_per_second);
    case COLUMN_RELATIVE:
        return percentage(result->relative);
    case COLUMN_STRONG:
        return percentage(result->scaling[SCALING_STRONG].efficiency);
    case COLUMN_WEAK:
        return percentage(result->scaling[SCALING_WEAK].efficiency);
    case COLUMN_ENERGY:
        return figure(1e-3 * result->joules_per_ns);
    case COLUMN_VERDICT:
        return json_string(result->verdict);
    case COLUMN_WARNINGS:
        return json_string(result->warned_checks);
    default:
        return json_string(finding_name(result->finding));
    }
}

const char *table_heading(const Comparison *comparison, Column column)
{
    static const char *const headings[COLUMN_COUNT] = {
        "Result",   "Label",       "Host",      "Hardware", "Case",    "Ranks",    "ns/day", "Matom-steps/s",
        "Relative", "Strong eff.", "Weak eff.", "kJ/ns",    "Verdict", "Warnings", "Finding"};
    if (column == COLUMN_CASE && comparison->case_count == 1)
        return NULL;
    bool used = false;
    for (int n = 0; !used && n < comparison->count; n++) {
        json_t *cell = table_cell(&comparison->results[n], column);
        used = json_string_length(cell) > 0;
        json_decref(cell);
    }
    return used ? headings[column] : NULL;
}

// ---- Sentences ----

static json_t *describe_value(const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    json_t *words = value_text(text ? text : "unset");
    free(text);
    return words;
}

// Those that follow from the size are left out where the sizes differ.
static json_t *differing_settings(const Result *result, const Result *first)
{
    json_t *text = json_string(""), *value;
    const char *name;
    json_object_foreach (result->settings, name, value) {
        const bool sized = strncmp(name, "fourier-n", 9) == 0 || strcmp(name, "nrdf") == 0;
        const bool printable = !name[strspn(name, "abcdefghijklmnopqrstuvwxyzCD-")];
        if (printable && !value_equal(value, json_object_get(first->settings, name)) &&
            !(sized && result->atoms != first->atoms))
            text = value_join(text, ", ", value_join(json_string(name), " = ", describe_value(value)));
    }
    return text;
}

json_t *describe_case(const Comparison *comparison, int case_number)
{
    const Result *first = comparison->results, *result = first;
    while (result->case_number != case_number)
        result++;
    json_t *text =
        value_format("%s, '%s', %d atoms, SHA-256 %.12s", result->input, result->title, result->atoms, result->sha256);
    for (size_t n = 0; n < json_array_size(result->changes); n++)
        text = value_join(text, ", -set ", describe_value(json_array_get(result->changes, n)));
    if (result == first)
        return text;
    if (strcmp(result->sha256, first->sha256) != 0)
        return value_join(text, ". ", json_string("Another input than case 1"));
    json_t *differences = differing_settings(result, first);
    if (!value_equal(result->tiles, first->tiles))
        differences =
            value_join(differences, ", ", value_join(json_string("tiles"), " = ", describe_value(result->tiles)));
    return value_join(text, json_string_length(differences) ? ". Unlike case 1: " : "", differences);
}

// Where a check's value comes from, if the result has several ranks.
static json_t *place_of(const Result *result, const json_t *check)
{
    const json_t *number = json_object_get(check, "rank");
    json_t *rank = json_is_integer(number) ? json_array_get(result->ranks, (size_t)json_integer_value(number)) : NULL;
    if (!rank || json_array_size(result->ranks) == 1)
        return json_string("");
    const char *pci = json_string_value(json_object_get(json_object_get(rank, "device"), "pci"));
    return value_format(", on rank %d (%s%s%s)", (int)json_integer_value(number),
                        json_string_value(json_object_get(rank, "host")), pci ? " " : "", pci ? pci : "");
}

json_t *describe_checks(const Result *result, const char *outcome)
{
    json_t *text = json_string(""), *check;
    size_t n;
    json_array_foreach (json_object_get(result->record, "checks"), n, check) {
        const char *name, *own_outcome;
        if (json_unpack(check, "{ss ss}", "name", &name, "outcome", &own_outcome) || strcmp(own_outcome, outcome) != 0)
            continue;
        const json_t *value = json_object_get(check, "value"), *limit = json_object_get(check, "limit");
        const double found = json_is_number(value) ? json_number_value(value) : INFINITY;
        text = value_join(text, "; ", json_string(name));
        const double most = json_number_value(limit);
        if (json_is_number(limit))
            text = value_join(
                text, " ",
                value_format("is %.3g, %s its limit of %.3g", found, found > most ? "over" : "within", most));
        text = value_join(text, "", place_of(result, check));
    }
    return text;
}

json_t *describe_finding(const Result *result)
{
    const char *message = json_string_value(json_object_get(result->record, "error"));
    switch (result->finding) {
    case FINDING_SLOW:
        return value_format("%.4g ns/day is %.1f%% below %s", result->ns_per_day, 100 * (1 - result->relative),
                            result->relative_to);
    case FINDING_INCOMPARABLE:
        return value_format("it is of case %d, and the baseline of case 1", result->case_number);
    case FINDING_WRONG:
        return describe_checks(result, "failed");
    default:
        return json_string(message ? message : "");
    }
}

json_t *describe_outcome(const Comparison *comparison)
{
    const Result *first = comparison->results, *screened = NULL;
    int counts[FINDING_FAILED + 1] = {0};
    for (const Result *result = first; result < first + comparison->count; result++) {
        const bool in_screening = !isnan(result->screening_tolerance);
        counts[result->finding] += comparison->has_baseline || in_screening;
        screened = in_screening ? result : screened;
    }
    if (!comparison->has_baseline && !screened)
        return json_string("");
    json_t *text = json_string("");
    for (Finding finding = FINDING_OK; finding <= FINDING_FAILED; finding++)
        if (counts[finding] > 0)
            text = value_join(text, ", ", value_format("%d %s", counts[finding], finding_name(finding)));
    return value_join(comparison->has_baseline
                          ? value_format("Acceptance, within %g%% of %s", comparison->tolerance, first->name)
                          : value_format("Screening, within %g%% of the median", screened->screening_tolerance),
                      ": ", text);
}

// ---- Text ----

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80; // which would continue a character
    return width;
}

// Prints the headings for a NULL result. Only measures if there is no file.
static void write_row(FILE *file, const Result *result, const char *const *headings, int *widths)
{
    int gap = 0;
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        if (!headings[column])
            continue;
        json_t *cell = result ? table_cell(result, column) : json_string(headings[column]);
        const int width = width_of(json_string_value(cell));
        widths[column] = width > widths[column] ? width : widths[column];
        const int spare = widths[column] - width;
        const int before = column >= COLUMN_CASE && column < COLUMN_VERDICT ? spare : 0;
        if (file && width > 0)
            fprintf(file, "%*s%s", gap + before, "", json_string_value(cell));
        gap = 2 + (width > 0 ? spare - before : gap + spare);
        json_decref(cell);
    }
    if (file)
        fputc('\n', file);
}

static void write_line(FILE *file, json_t *text)
{
    fprintf(file, "%s\n", json_string_value(text));
    json_decref(text);
}

void write_text(FILE *file, const Comparison *comparison)
{
    const Result *first = comparison->results, *end = first + comparison->count;
    for (int number = 1; number <= comparison->case_count; number++)
        write_line(file, value_join(value_format("Case %d", number), ": ", describe_case(comparison, number)));
    fputc('\n', file);

    const char *headings[COLUMN_COUNT];
    int widths[COLUMN_COUNT] = {0};
    for (Column column = 0; column < COLUMN_COUNT; column++)
        headings[column] = table_heading(comparison, column);
    for (int pass = 0; pass < 2; pass++) {
        write_row(pass ? file : NULL, NULL, headings, widths);
        for (const Result *result = first; result < end; result++)
            write_row(pass ? file : NULL, result, headings, widths);
    }

    json_t *remarks = json_string("");
    for (size_t n = 0; n < json_array_size(comparison->warnings); n++)
        remarks =
            value_join(remarks, "\n",
                       value_join(json_string("Warning"), ": ", json_incref(json_array_get(comparison->warnings, n))));
    for (const Result *result = first; result < end; result++)
        if (result->finding > FINDING_OK)
            remarks = value_join(remarks, "\n",
                                 value_join(value_format("%s: %s", result->name, finding_name(result->finding)), ": ",
                                            describe_finding(result)));
    json_t *outcome = describe_outcome(comparison);
    remarks = value_join(remarks, json_string_length(outcome) ? "\n" : "", outcome);
    if (json_string_length(remarks) > 0)
        fprintf(file, "\n%s\n", json_string_value(remarks));
    json_decref(remarks);
}

// ---- CSV ----

static json_t *csv_row(const Result *result)
{
    json_t *row = json_pack("{ss ss ss ss ss ss ss ss ss ss si si si si si si ss}", "name", result->name, "file",
                            result->file, "label", result->label, "host", result->host, "pci", result->pci, "backend",
                            result->backend, "device", result->device, "input", result->input, "title", result->title,
                            "sha256", result->sha256, "atoms", result->atoms, "case", result->case_number, "nodes",
                            result->nodes, "ranks", (int)json_array_size(result->ranks), "gpus", result->gpus,
                            "threads", result->threads, "verdict", result->verdict);
    json_object_set_new(row, "ns_per_day", value_number(result->ns_per_day));
    json_object_set_new(row, "atom_steps_per_second", value_number(result->atom_steps_per_second));
    json_object_set_new(row, "relative", value_number(result->relative));
    json_object_set_new(row, "strong_efficiency", value_number(result->scaling[SCALING_STRONG].efficiency));
    json_object_set_new(row, "weak_efficiency", value_number(result->scaling[SCALING_WEAK].efficiency));
    json_object_set_new(row, "joules_per_ns", value_number(result->joules_per_ns));
    json_object_set_new(row, "finding", json_string(finding_name(result->finding)));
    json_object_set_new(row, "warnings", json_string(result->warned_checks));
    return row;
}

// Quotes do not stop a spreadsheet from running a formula; an apostrophe does.
static void write_csv_text(FILE *file, const char *text)
{
    const char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", file);
    for (; *text; text++)
        fprintf(file, *text == '"' ? "%c\"" : "%c", *text);
    fputc('"', file);
}

static void write_csv_row(FILE *file, const Result *result, bool heading)
{
    json_t *row = csv_row(result), *value;
    const char *name, *separator = "";
    json_object_foreach (row, name, value) {
        fputs(separator, file);
        separator = ",";
        if (heading)
            fputs(name, file);
        else if (json_is_string(value))
            write_csv_text(file, json_string_value(value));
        else if (json_is_number(value))
            fprintf(file, "%.10g", json_number_value(value));
    }
    fputs("\r\n", file);
    json_decref(row);
}

void write_csv(FILE *file, const Comparison *comparison)
{
    write_csv_row(file, comparison->results, true);
    for (int n = 0; n < comparison->count; n++)
        write_csv_row(file, &comparison->results[n], false);
}
