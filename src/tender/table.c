// A score sheet as tables of words, as text, and as CSV.
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "report/compare.h"
#include "tender/score.h"

// ---- Tables ----

json_t *score_figure(double value)
{
    if (!(value > 0))
        return json_string("");
    return value_format("%.*f", (int)fmax(3 - floor(log10(value)), 0), value);
}

static json_t *figure_in(const json_t *object, const char *key)
{
    return score_figure(number_in(object, key));
}

static json_t *percent(double value)
{
    return isnan(value) ? json_string("") : value_format("%.1f%%", value);
}

// Drops the columns that have nothing under their heading.
static json_t *without_empty_columns(json_t *table)
{
    for (size_t column = json_array_size(json_array_get(table, 0)); column-- > 0;) {
        size_t filled = 0;
        for (size_t row = 1; row < json_array_size(table); row++)
            filled += json_string_length(json_array_get(json_array_get(table, row), column));
        for (size_t row = 0; filled == 0 && row < json_array_size(table); row++)
            json_array_remove(json_array_get(table, row), column);
    }
    return table;
}

static json_t *entry_row(const json_t *entry, bool acceptance)
{
    const double rank = number_in(entry, "rank");
    json_t *row = json_pack("[ooso]", isnan(rank) ? json_string("") : value_format("%.0f", rank),
                            acceptance ? value_format("%s: %s", text_in(entry, "bidder"), text_in(entry, "stage"))
                                       : json_string(text_in(entry, "bidder")),
                            text_in(entry, "status"), figure_in(entry, "score"));
    json_array_append_new(row, figure_in(entry, "measured_score"));
    json_array_append_new(row, figure_in(entry, "score_per_million"));
    json_array_append_new(row, figure_in(entry, "score_per_kilowatt"));
    json_t *test;
    size_t n;
    json_array_foreach (json_object_get(entry, "tests"), n, test) {
        json_t *median = figure_in(test, "median_ns_per_day");
        if (json_string_length(median) > 0)
            median = value_join(median, " ", value_format("(%.1f%%)", number_in(test, "spread_percent")));
        json_array_append_new(row, median);
    }
    return row;
}

json_t *score_table(const json_t *sheet)
{
    const json_t *tender = json_object_get(sheet, "tender");
    const char *currency = text_in(tender, "currency");
    json_t *headings = json_pack("[sssssos]", "Rank", "Bidder", "Status", "Score", "Measured",
                                 value_format("Per million%s%s", *currency ? " " : "", currency), "Per kW");
    json_t *table = json_pack("[o]", headings), *item;
    size_t n;
    json_array_foreach (json_object_get(tender, "tests"), n, item)
        json_array_append(headings, json_object_get(item, "name"));
    json_array_foreach (json_object_get(sheet, "bids"), n, item)
        json_array_append_new(table, entry_row(item, json_is_true(json_object_get(sheet, "acceptance"))));
    return without_empty_columns(table);
}

json_t *score_details(const json_t *entry)
{
    json_t *table = json_pack("[[sssssssss]]", "Test", "Runs", "Median ns/day", "Spread", "Committed ns/day",
                              "Median/committed", "ns/MJ", "Basis", "Hardware");
    json_t *test;
    size_t n;
    json_array_foreach (json_object_get(entry, "tests"), n, test) {
        const double share = number_in(test, "median_ns_per_day") / number_in(test, "committed_ns_per_day");
        json_array_append_new(
            table, json_pack("[sooooooss]", text_in(test, "name"),
                             value_format("%zu", json_array_size(json_object_get(test, "runs"))),
                             figure_in(test, "median_ns_per_day"), percent(number_in(test, "spread_percent")),
                             figure_in(test, "committed_ns_per_day"), percent(100 * share),
                             figure_in(test, "ns_per_megajoule"), text_in(test, "basis"), text_in(test, "hardware")));
    }
    return without_empty_columns(table);
}

json_t *score_legend(const json_t *sheet)
{
    return value_format("Score is the weighted geometric mean of the committed speeds over the reference speeds, and "
                        "Measured is that of the medians.%s\nUnder each test is the median in ns/day, with the spread "
                        "of its runs.",
                        json_is_true(json_object_get(sheet, "acceptance")) ? " A delivery's score is its measured one."
                                                                           : "");
}

// ---- Text ----

// Takes over the table.
static void write_table(FILE *file, json_t *table, int indent)
{
    int *widths = NEW(int, json_array_size(json_array_get(table, 0)));
    json_t *row, *cell;
    size_t r, c;
    json_array_foreach (table, r, row)
        json_array_foreach (row, c, cell)
            widths[c] = (int)fmax(widths[c], text_width(json_string_value(cell)));
    json_array_foreach (table, r, row) {
        int gap = indent;
        json_array_foreach (row, c, cell) {
            const int width = text_width(json_string_value(cell));
            if (width > 0)
                fprintf(file, "%*s%s", gap, "", json_string_value(cell));
            gap = (width > 0 ? 0 : gap) + widths[c] - width + 2;
        }
        fputc('\n', file);
    }
    free(widths);
    json_decref(table);
}

static void write_lines(FILE *file, const char *before, const json_t *lines)
{
    for (size_t n = 0; n < json_array_size(lines); n++)
        fprintf(file, "%s%s\n", before, json_string_value(json_array_get(lines, n)));
}

static void write_entry(FILE *file, const json_t *entry)
{
    const char *system = text_in(entry, "system");
    fprintf(file, "\n%s%s%s (the %s in %s): %s\n", text_in(entry, "bidder"), *system ? ", " : "", system,
            text_in(entry, "stage"), text_in(entry, "folder"), text_in(entry, "status"));
    write_table(file, score_details(entry), 2);
    json_t *item;
    size_t n;
    json_array_foreach (json_object_get(entry, "tests"), n, item)
        if (*text_in(item, "method"))
            fprintf(file, "  Method for %s: %s\n", text_in(item, "name"), text_in(item, "method"));
    json_array_foreach (json_object_get(entry, "refusals"), n, item)
        fprintf(file, "  Refused (%s): %s\n", text_in(item, "rule"), text_in(item, "reason"));
    write_lines(file, "  Check not made: ", json_object_get(entry, "checks_not_made"));
    write_lines(file, "  ", json_object_get(entry, "notes"));
}

void score_write_text(FILE *file, const json_t *sheet)
{
    const json_t *entries = json_object_get(sheet, "bids");
    json_t *legend = score_legend(sheet);
    fprintf(file, "%s\n\n", text_in(json_object_get(sheet, "tender"), "title"));
    write_table(file, score_table(sheet), 0);
    fprintf(file, "\n%s\n", json_string_value(legend));
    json_decref(legend);
    write_lines(file, "", json_object_get(sheet, "notes"));
    for (size_t n = 0; n < json_array_size(entries); n++)
        write_entry(file, json_array_get(entries, n));
}

// ---- CSV ----

static void copy_fields(json_t *row, const json_t *from, const char *const *keys, int count)
{
    for (int n = 0; n < count; n++)
        json_object_set(row, keys[n], json_object_get(from, keys[n]));
}

// The reasons are those of the test, and those of the bid as a whole.
static json_t *csv_row(const json_t *entry, const json_t *asked, const json_t *test)
{
    static const char *const of_entry[] = {"bidder",
                                           "system",
                                           "stage",
                                           "folder",
                                           "status",
                                           "rank",
                                           "score",
                                           "measured_score",
                                           "price",
                                           "score_per_million",
                                           "score_per_kilowatt"};
    static const char *const of_tender[] = {"weight", "reference_ns_per_day"};
    static const char *const of_test[] = {
        "median_ns_per_day", "spread_percent", "committed_ns_per_day", "basis", "watts",
        "ns_per_megajoule",  "hardware"};
    json_t *row = json_object(), *reasons = json_array(), *refusal;
    copy_fields(row, entry, of_entry, LENGTH(of_entry));
    json_object_set(row, "test", json_object_get(test, "name"));
    copy_fields(row, asked, of_tender, LENGTH(of_tender));
    json_object_set_new(row, "runs", json_integer((json_int_t)json_array_size(json_object_get(test, "runs"))));
    copy_fields(row, test, of_test, LENGTH(of_test));
    size_t n;
    json_array_foreach (json_object_get(entry, "refusals"), n, refusal)
        if (!*text_in(refusal, "test") || strcmp(text_in(refusal, "test"), text_in(test, "name")) == 0)
            json_array_append(reasons, json_object_get(refusal, "reason"));
    json_object_set_new(row, "refusals", value_list(reasons, "; "));
    json_object_set_new(row, "checks_not_made", value_list(json_copy(json_object_get(entry, "checks_not_made")), "; "));
    return row;
}

void score_write_csv(FILE *file, const json_t *sheet)
{
    const json_t *asked = json_object_get(json_object_get(sheet, "tender"), "tests");
    json_t *entry, *test;
    size_t n, t;
    json_array_foreach (json_object_get(sheet, "bids"), n, entry)
        json_array_foreach (json_object_get(entry, "tests"), t, test) {
            if (n == 0 && t == 0)
                write_csv_row(file, csv_row(entry, json_array_get(asked, t), test), true);
            write_csv_row(file, csv_row(entry, json_array_get(asked, t), test), false);
        }
}
