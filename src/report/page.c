// The report as a page: page.html, with the sections below in place of its mark.
#include <math.h>
#include <string.h>

#include "core/embedded.h"
#include "core/memory.h"
#include "report/plot.h"

extern const EmbeddedFile embedded_page[];

enum { MOST_BARS = 24, FEW_SLOWEST = 8, FEW_FASTEST = 2 };

typedef struct {
    FILE *file;
    const Report *report;
    const Result **ranked; // those with a speed, the fastest first
    int ranked_count;
    const Result *shown[MOST_BARS]; // those that get bars
    int shown_count;
} Page;

static int by_speed(const void *a, const void *b)
{
    const Result *one = *(const Result *const *)a, *other = *(const Result *const *)b;
    if (one->atom_steps_per_second != other->atom_steps_per_second)
        return one->atom_steps_per_second < other->atom_steps_per_second ? 1 : -1;
    return (one > other) - (one < other);
}

static void choose_bars(Page *page)
{
    for (int n = 0; n < page->report->count; n++)
        if (!isnan(page->report->results[n].ns_per_day))
            page->ranked[page->ranked_count++] = &page->report->results[n];
    const int count = page->ranked_count;
    qsort(page->ranked, count, sizeof *page->ranked, by_speed);
    for (int n = 0; n < count; n++)
        if (count <= MOST_BARS || n < FEW_FASTEST || n == count / 2 || n >= count - FEW_SLOWEST)
            page->shown[page->shown_count++] = page->ranked[n];
}

// ---- The top ----

#define CARD "<div class=\"$\"><small>$</small><b>@</b><small>@</small></div>\n" // hue, title, figure and remark

static void write_cards(const Page *page)
{
    const Report *report = page->report;
    const Result *fastest = NULL, *thriftiest = NULL;
    int valid = 0;
    for (int n = 0; n < page->ranked_count; n++) {
        const Result *result = page->ranked[n];
        if (!result->valid)
            continue;
        valid++;
        fastest = fastest ? fastest : result;
        if (result->case_number == fastest->case_number &&
            result->joules_per_ns < (thriftiest ? thriftiest->joules_per_ns : INFINITY))
            thriftiest = result;
    }
    FILE *file = page->file;
    fputs("<div class=\"cards\">\n", file);
    json_t *outcome = describe_outcome(report);
    const bool passed = report_accept(report, &(Error){0});
    if (json_string_length(outcome) > 0)
        html(file, CARD, passed ? "good" : "bad", "Outcome", json_string(passed ? "Passed" : "Not passed"),
             json_incref(outcome));
    json_decref(outcome);
    html(file, CARD, valid == report->count ? "good" : "bad", "Verdicts",
         value_format("%d of %d valid", valid, report->count), json_string("checked against double precision"));
    if (fastest)
        html(file, CARD, "", "Fastest", value_format("%.4g ns/day", fastest->ns_per_day),
             value_format("%s, with %d atoms", fastest->name, fastest->atoms));
    if (thriftiest)
        html(file, CARD, "", "Least energy", value_format("%.4g kJ/ns", 1e-3 * thriftiest->joules_per_ns),
             value_format("%s, with %d atoms", thriftiest->name, thriftiest->atoms));
    fputs("</div>\n", file);
}

static void write_findings(FILE *file, const Report *report)
{
    int count = 0;
    for (Finding finding = FINDING_FAILED; finding > FINDING_OK; finding--)
        for (const Result *result = report->results; result < report->results + report->count; result++) {
            if (result->finding != finding)
                continue;
            if (count++ == 0)
                fputs("<section class=\"notes bad\"><h2>Findings</h2><ul>\n", file);
            html(file, "<li><mark class=\"$\">$</mark> <b>$</b>: @</li>\n", html_hue(result), finding_name(finding),
                 result->name, describe_finding(result));
        }
    fputs(count > 0 ? "</ul></section>\n" : "", file);
}

static void write_warnings(FILE *file, const json_t *warnings)
{
    if (json_array_size(warnings) == 0)
        return;
    fputs("<section class=\"notes slow\"><h2>Warnings</h2><ul>\n", file);
    for (size_t n = 0; n < json_array_size(warnings); n++)
        html(file, "<li>@</li>\n", json_incref(json_array_get(warnings, n)));
    fputs("</ul></section>\n", file);
}

// ---- Bars ----

static void begin_bar(const Page *page, const Result *result, bool with_hardware)
{
    html(page->file, "<div>$$$", result->label, *result->label ? ": " : "", result->name);
    if (with_hardware)
        html(page->file, "<small>@@</small>",
             value_format(page->report->case_count > 1 ? "case %d, " : "", result->case_number),
             describe_hardware(result));
    fputs("</div><svg>", page->file);
}

// Adds a share of the full length to a bar that has reached `*end`.
static void extend_bar(FILE *file, const char *hue, const char *title, double share, double *end)
{
    if (!(share > 0))
        return;
    fprintf(file, "<rect class=\"%s\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"><title>", hue, 100 * *end,
            100 * share);
    html(file, "@</title></rect>", value_format("%s: %.1f%%", title, 100 * share));
    *end += share;
}

#define END_BAR "</svg><div class=\"value\">@<small>@</small></div>\n" // a value and a remark

static void write_speeds(const Page *page)
{
    FILE *file = page->file;
    const bool one_case = page->report->case_count == 1;
    html(file, "<section><h2>Speed</h2><p>@</p>\n",
         one_case ? describe_case(page->report, 1)
                  : json_string("Bars are atom-steps per second, which allows for the cases' sizes."));
    if (page->shown_count < page->ranked_count) {
        plot_ranking(file, page->ranked, page->ranked_count, one_case);
        fprintf(file, "<p>Bars, here and below, are of the %d fastest, the middle one and the %d slowest.</p>\n",
                FEW_FASTEST, FEW_SLOWEST);
    }
    fputs("<div class=\"bars\">\n", file);
    for (int n = 0; n < page->shown_count; n++) {
        const Result *result = page->shown[n];
        begin_bar(page, result, true);
        extend_bar(file, html_hue(result), "Of the fastest",
                   result->atom_steps_per_second / page->ranked[0]->atom_steps_per_second, &(double){0});
        json_t *days = value_format("%.4g ns/day", result->ns_per_day);
        json_t *steps = value_format("%.4g Matom-steps/s", 1e-6 * result->atom_steps_per_second);
        html(file, END_BAR, one_case ? days : steps, one_case ? steps : days);
    }
    fputs("</div></section>\n", file);
}

// Adds the seconds of all ranks' rows of one clock to `sums`, by name and as shares of their total.
static void add_shares(json_t *sums, const Result *result, const char *clock)
{
    double total = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t r = 0; r < json_array_size(result->ranks); r++) {
            json_t *rows = json_object_get(json_object_get(json_array_get(result->ranks, r), "timings"), clock), *row;
            size_t n;
            json_array_foreach (rows, n, row) {
                const char *name = text_in(row, "name");
                const double seconds = number_in(row, "seconds");
                if (!*name || !(seconds > 0))
                    continue;
                if (pass == 0)
                    total += seconds;
                else
                    json_object_set_new(sums, name,
                                        value_number(json_number_value(json_object_get(sums, name)) + seconds / total));
            }
        }
}

// Fills `names` with those of the largest sums, which it sets to 0. Returns their count.
static int take_largest(json_t *sums, const char **names, int capacity)
{
    for (int count = 0; count < capacity; count++) {
        json_t *largest = NULL, *sum;
        const char *name;
        json_object_foreach (sums, name, sum)
            if (json_number_value(sum) > json_number_value(largest)) {
                largest = sum;
                names[count] = name;
            }
        if (!largest)
            return count;
        json_real_set(largest, 0);
    }
    return capacity;
}

static void write_shares(const Page *page, const char *clock, const char *heading)
{
    static const char *const hues[HUES] = {"c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7"};
    FILE *file = page->file;
    json_t *sums = json_object();
    for (int n = 0; n < page->shown_count; n++)
        add_shares(sums, page->shown[n], clock);
    const char *names[HUES];
    const int named = take_largest(sums, names, HUES - 1);
    fprintf(file, "<h3>%s</h3><div class=\"legend\">", heading);
    for (int h = 0; h < named; h++)
        html(file, "<span class=\"$\">$</span>", hues[h], names[h]);
    fprintf(file, "%s</div><div class=\"bars\">\n",
            (int)json_object_size(sums) > named ? "<span class=\"c7\">Other</span>" : "");
    for (int n = 0; n < page->shown_count; n++) {
        const Result *result = page->shown[n];
        json_t *shares = json_object();
        add_shares(shares, result, clock);
        begin_bar(page, result, false);
        double end = 0;
        for (int h = 0; h < named; h++)
            extend_bar(file, hues[h], names[h], json_number_value(json_object_get(shares, names[h])), &end);
        extend_bar(file, hues[HUES - 1], "Other", json_object_size(shares) > 0 ? 1 - end - 1e-9 : 0, &end);
        html(file, END_BAR, value_format("%.4g ms/step", 1e3 * result->atoms / result->atom_steps_per_second),
             json_string(""));
        json_decref(shares);
    }
    fputs("</div>\n", file);
    json_decref(sums);
}

static void write_time(const Page *page)
{
    fputs("<section><h2>Where the time goes</h2><p>Shares of the sum over all ranks. A GPU runs several kernels at "
          "once, while its host waits.</p>\n",
          page->file);
    write_shares(page, "device", "On the devices");
    write_shares(page, "host", "On the hosts");
    fputs("</section>\n", page->file);
}

// Joules per atom-step are watts over atom-steps per second.
static double joules_per_atom_step(const Result *result, double joules_per_ns)
{
    return joules_per_ns * result->ns_per_day / 86400 / result->atom_steps_per_second;
}

static void write_energy(const Page *page)
{
    FILE *file = page->file;
    double most = 0;
    for (int n = 0; n < page->shown_count; n++)
        most = fmax(most, joules_per_atom_step(page->shown[n], page->shown[n]->joules_per_ns));
    fputs("<section><h2>Energy</h2>", file);
    if (most == 0) {
        fputs("<p>Unavailable: no meter could be read.</p></section>\n", file);
        return;
    }
    fputs("<p>Bars are joules per atom-step, so shorter is better.</p><div class=\"legend\"><span class=\"c2\">GPUs"
          "</span><span class=\"c1\">Processors</span></div><div class=\"bars\">\n",
          file);
    for (int n = 0; n < page->shown_count; n++) {
        const Result *result = page->shown[n];
        double end = 0;
        begin_bar(page, result, false);
        extend_bar(file, "c2", "GPUs", joules_per_atom_step(result, result->gpu_joules_per_ns) / most, &end);
        extend_bar(file, "c1", "Processors", joules_per_atom_step(result, result->cpu_joules_per_ns) / most, &end);
        if (isnan(result->joules_per_ns))
            html(file, END_BAR, json_string(""), json_string("unavailable"));
        else
            html(file, END_BAR, value_format("%.4g kJ/ns", 1e-3 * result->joules_per_ns),
                 value_format("%.3g \u00b5J/atom-step", 1e6 * joules_per_atom_step(result, result->joules_per_ns)));
    }
    fputs("</div></section>\n", file);
}

// ---- The table ----

// The class of the mark round a cell, or NULL for none.
static const char *mark_of(const Result *result, const char *heading)
{
    if (strcmp(heading, "Verdict") == 0)
        return result->valid ? "good" : html_hue(result);
    if (strcmp(heading, "Finding") == 0 && result->finding != FINDING_NONE)
        return result->finding == FINDING_OK ? "good" : html_hue(result);
    return strcmp(heading, "Warnings") == 0 && *result->warned_checks ? "slow" : NULL;
}

// The headings have no result.
static void write_row(FILE *file, json_t *headings, const json_t *row, const Result *result)
{
    const char *heading, *tag = result ? "td" : "th";
    json_t *unused;
    json_object_foreach (headings, heading, unused) {
        const char *mark = result ? mark_of(result, heading) : NULL;
        fprintf(file, "<%s%s>", tag, table_holds_numbers(heading) ? " class=\"number\"" : "");
        if (mark)
            html(file, "<mark class=\"$\">$</mark></td>", mark, text_in(row, heading));
        else
            html(file, "$</$>", text_in(row, heading), tag);
    }
}

static void write_table(FILE *file, const Report *report)
{
    fprintf(file, "<section><h2>All results</h2><p>Speeds are relative to %s of the same case.</p><ul>\n",
            report->has_baseline ? "the baseline, if it is" : "a screening&#39;s median, or else to the best");
    for (int number = 1; number <= report->case_count; number++)
        html(file, "<li><b>Case @</b>: @</li>\n", value_format("%d", number), describe_case(report, number));
    fputs("</ul><div class=\"table\"><table><thead><tr>", file);
    json_t *table = table_create(report), *headings = json_array_get(table, 0);
    write_row(file, headings, headings, NULL);
    fputs("</tr></thead><tbody>\n", file);
    for (int n = 0; n < report->count; n++) {
        fputs("<tr>", file);
        write_row(file, headings, json_array_get(table, n + 1), &report->results[n]);
        fputs("</tr>\n", file);
    }
    json_decref(table);
    fputs("</tbody></table></div></section>\n", file);
}

void write_page(FILE *file, const Report *report)
{
    static const char mark[] = "<!-- report -->\n";
    const char *skeleton = embedded_page->bytes, *middle = strstr(skeleton, mark);
    Page page = {.file = file, .report = report, .ranked = NEW(const Result *, report->count)};
    choose_bars(&page);

    fwrite(skeleton, 1, middle - skeleton, file);
    write_cards(&page);
    write_findings(file, report);
    write_warnings(file, report->warnings);
    if (page.ranked_count > 0) {
        write_speeds(&page);
        for (Scaling scaling = 0; scaling < SCALING_COUNT; scaling++) {
            plot_scaling(file, report, scaling, true);
            plot_scaling(file, report, scaling, false);
        }
        write_time(&page);
        write_energy(&page);
    }
    write_table(file, report);
    fputs(middle + strlen(mark), file);
    free(page.ranked);
}
