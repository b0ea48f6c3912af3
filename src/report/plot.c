#include "report/plot.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

void html(FILE *file, const char *markup, ...)
{
    va_list values;
    va_start(values, markup);
    for (; *markup; markup++) {
        if (*markup != '$' && *markup != '@') {
            fputc(*markup, file);
            continue;
        }
        json_t *text = *markup == '@' ? va_arg(values, json_t *) : value_text(va_arg(values, const char *));
        for (const char *next = json_string_value(text); *next; next++)
            fprintf(file, strchr("<>&\"'", *next) ? "&#%d;" : "%c", *next);
        json_decref(text);
    }
    va_end(values);
}

const char *html_hue(const Result *result)
{
    return result->finding == FINDING_SLOW ? "slow" : result->finding > FINDING_SLOW ? "bad" : "c0";
}

// ---- Axes ----

enum { HEIGHT = 290, LEFT = 64, RIGHT = 20, TOP = 12, BOTTOM = 44, MOST_TICKS = 12 };

typedef struct {
    const char *title;
    bool logarithmic;
    double least, most; // of the data, until plot_begin moves them out to ticks
    double pace;        // from tick to tick: a sum, or on a logarithmic axis a factor
} PlotAxis;

typedef struct {
    FILE *file;
    int width;
    PlotAxis x, y;
} Plot;

static PlotAxis axis_new(const char *title, bool logarithmic)
{
    return (PlotAxis){title, logarithmic, logarithmic ? INFINITY : 0, 0, 0};
}

static void axis_hold(PlotAxis *axis, double value)
{
    axis->least = fmin(axis->least, value);
    axis->most = fmax(axis->most, value);
}

static void axis_settle(PlotAxis *axis)
{
    if (axis->logarithmic) {
        const double low = floor(log2(axis->least)), span = fmax(ceil(log2(axis->most)) - low, 1);
        const double doublings = ceil(span / 8);
        *axis =
            (PlotAxis){axis->title, true, exp2(low), exp2(low + doublings * ceil(span / doublings)), exp2(doublings)};
        return;
    }
    const double decade = pow(10, floor(log10(axis->most / 6))), rough = axis->most / 6 / decade;
    axis->pace = decade * (rough <= 1 ? 1 : rough <= 2 ? 2 : rough <= 5 ? 5 : 10);
    axis->most = axis->pace * ceil(axis->most / axis->pace - 1e-9);
}

static double axis_tick(const PlotAxis *axis, int index)
{
    return axis->logarithmic ? axis->least * pow(axis->pace, index) : axis->pace * index;
}

static double axis_share(const PlotAxis *axis, double value)
{
    return axis->logarithmic ? log(value / axis->least) / log(axis->most / axis->least) : value / axis->most;
}

static double across(const Plot *plot, double x)
{
    return LEFT + (plot->width - LEFT - RIGHT) * axis_share(&plot->x, x);
}

static double down(const Plot *plot, double y)
{
    return HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * axis_share(&plot->y, y);
}

static void plot_line(const Plot *plot, const char *classes, double x1, double y1, double x2, double y2)
{
    fprintf(plot->file, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n", classes,
            across(plot, x1), down(plot, y1), across(plot, x2), down(plot, y2));
}

static void plot_dot(const Plot *plot, const char *hue, double radius, double x, double y, const Result *result)
{
    fprintf(plot->file, "<circle class=\"%s\" r=\"%g\" cx=\"%.1f\" cy=\"%.1f\"><title>", hue, radius, across(plot, x),
            down(plot, y));
    html(plot->file, "$: @ $</title></circle>\n", result->name, value_format("%.4g", y), plot->y.title);
}

static void plot_begin(Plot *plot)
{
    FILE *file = plot->file;
    axis_settle(&plot->x);
    axis_settle(&plot->y);
    fprintf(file, "<svg class=\"plot\" role=\"img\" aria-label=\"%s against %s\" viewBox=\"0 0 %d %d\">\n",
            plot->y.title, plot->x.title, plot->width, HEIGHT);
    for (int n = 0; n < MOST_TICKS; n++) {
        const double x = axis_tick(&plot->x, n), y = axis_tick(&plot->y, n);
        if (axis_share(&plot->x, x) < 1.001) {
            plot_line(plot, "", x, plot->y.least, x, plot->y.most);
            fprintf(file, "<text x=\"%.1f\" y=\"%d\">%g</text>\n", across(plot, x), HEIGHT - BOTTOM + 18, x);
        }
        if (axis_share(&plot->y, y) < 1.001) {
            plot_line(plot, "", plot->x.least, y, plot->x.most, y);
            fprintf(file, "<text class=\"end\" x=\"%d\" y=\"%.1f\">%g</text>\n", LEFT - 8, down(plot, y) + 4, y);
        }
    }
    fprintf(file, "<text x=\"%d\" y=\"%d\">%s</text>\n", (LEFT + plot->width - RIGHT) / 2, HEIGHT - 6, plot->x.title);
    fprintf(file, "<text transform=\"translate(12 %d) rotate(-90)\">%s</text>\n", (TOP + HEIGHT - BOTTOM) / 2,
            plot->y.title);
}

// ---- Ranking ----

static double speed_in(const Result *result, bool ns_per_day)
{
    return ns_per_day ? result->ns_per_day : 1e-6 * result->atom_steps_per_second;
}

void plot_ranking(FILE *file, const Result *const *fastest_first, int count, bool one_case)
{
    Plot plot = {file, 1160, axis_new("results, from the slowest to the fastest", false),
                 axis_new(one_case ? "ns/day" : "Matom-steps/s", false)};
    axis_hold(&plot.x, count);
    axis_hold(&plot.y, 1.03 * speed_in(fastest_first[0], one_case));
    plot_begin(&plot);
    for (int n = 0; n < count; n++) {
        const Result *result = fastest_first[n];
        plot_dot(&plot, html_hue(result), result->finding > FINDING_OK ? 4.5 : 2.5, count - n,
                 speed_in(result, one_case), result);
    }
    fputs("</svg>\n", file);
}

// ---- Scaling ----

typedef struct {
    const Result *first, *end;
    Scaling scaling;
    bool gpus;
} Curves;

static const Result *base_of(const Curves *curves, const Result *result)
{
    return (result->gpus > 0) == curves->gpus ? result->scaling[curves->scaling].base : NULL;
}

static double height_of(const Curves *curves, const Result *result, bool efficiency)
{
    return efficiency ? 100 * result->scaling[curves->scaling].efficiency
                      : speed_in(result, curves->scaling == SCALING_STRONG);
}

// The fastest of the series' runs of the next size, or NULL.
static const Result *next_point(const Curves *curves, const Result *base, const Result *point)
{
    const Result *next = NULL;
    for (const Result *other = curves->first; other < curves->end; other++)
        if (base_of(curves, other) == base && result_resources(other) > result_resources(point) &&
            (!next || result_resources(other) < result_resources(next) ||
             (result_resources(other) == result_resources(next) &&
              other->atom_steps_per_second > next->atom_steps_per_second)))
            next = other;
    return next;
}

static void draw_series(const Plot *plot, const Curves *curves, const Result *base, int hue, bool efficiency)
{
    char name[8], curve[16], guide[16];
    snprintf(name, sizeof name, "c%d", hue % HUES);
    snprintf(curve, sizeof curve, "curve %s", name);
    snprintf(guide, sizeof guide, "guide %s", name);
    const Result *point = base;
    for (const Result *next; (next = next_point(curves, base, point)); point = next)
        plot_line(plot, curve, result_resources(point), height_of(curves, point, efficiency), result_resources(next),
                  height_of(curves, next, efficiency));
    const double start = height_of(curves, base, efficiency);
    if (!efficiency)
        plot_line(plot, guide, result_resources(base), start, result_resources(point),
                  start * result_resources(point) / result_resources(base));
    for (const Result *result = curves->first; result < curves->end; result++)
        if (base_of(curves, result) == base)
            plot_dot(plot, name, 4, result_resources(result), height_of(curves, result, efficiency), result);
}

static void draw_curves(FILE *file, const Curves *curves, bool efficiency)
{
    const char *speed = curves->scaling == SCALING_STRONG ? "ns/day" : "Matom-steps/s";
    Plot plot = {file, 570, axis_new(curves->gpus ? "GPUs" : "threads", true),
                 axis_new(efficiency ? "% efficiency" : speed, !efficiency)};
    for (const Result *result = curves->first; result < curves->end; result++) {
        if (!base_of(curves, result))
            continue;
        const double height = height_of(curves, result, efficiency);
        axis_hold(&plot.x, result_resources(result));
        axis_hold(&plot.y, height);
        axis_hold(&plot.y, height / result->scaling[curves->scaling].efficiency); // the ideal
    }
    plot_begin(&plot);
    int hue = 0;
    for (const Result *base = curves->first; base < curves->end; base++)
        if (base_of(curves, base) == base)
            draw_series(&plot, curves, base, hue++, efficiency);
    fputs("</svg>\n", file);
}

void plot_scaling(FILE *file, const Report *report, Scaling scaling, bool gpus)
{
    const Curves curves = {report->results, report->results + report->count, scaling, gpus};
    const bool strong = scaling == SCALING_STRONG;
    int series = 0;
    for (const Result *base = curves.first; base < curves.end; base++) {
        if (base_of(&curves, base) != base)
            continue;
        if (series == 0)
            fprintf(file,
                    "<section><h2>%s scaling over %s</h2><p>%s Dashes are the ideal, and efficiency is relative to "
                    "the smallest run.</p><div class=\"legend\">\n",
                    strong ? "Strong" : "Weak", gpus ? "GPUs" : "threads",
                    strong ? "One case on ever more hardware." : "The case grows with the hardware.");
        fprintf(file, "<span class=\"c%d\">", series++ % HUES);
        html(file, "@</span>\n",
             value_format("%s%s%s, %s, %d atoms%s", base->label, *base->label ? ": " : "", base->device, base->input,
                          strong ? base->atoms : base->atoms / result_resources(base), strong ? "" : " each"));
    }
    if (series == 0)
        return;
    fputs("</div><div class=\"plots\">\n", file);
    draw_curves(file, &curves, false);
    draw_curves(file, &curves, true);
    fputs("</div></section>\n", file);
}
