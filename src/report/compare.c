#include "report/compare.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "report/baseline.h"

const char *finding_name(Finding finding)
{
    static const char *const names[] = {[FINDING_NONE] = "",        [FINDING_OK] = "ok",
                                        [FINDING_SLOW] = "slow",    [FINDING_INCOMPARABLE] = "not comparable",
                                        [FINDING_WRONG] = "wrong",  [FINDING_INCONSISTENT] = "inconsistent",
                                        [FINDING_FAILED] = "failed"};
    return names[finding];
}

static Finding judge_speed(double relative, double tolerance)
{
    return relative >= 1 - tolerance / 100 ? FINDING_OK : FINDING_SLOW;
}

// ---- Screening ----

int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void screening_judge(json_t *records, double tolerance)
{
    double *speeds = NEW(double, json_array_size(records));
    size_t n, valid = 0;
    json_t *record;
    json_array_foreach (records, n, record)
        if (strcmp(text_in(record, "verdict"), "VALID") == 0)
            speeds[valid++] = number_in(record, "ns_per_day");
    qsort(speeds, valid, sizeof *speeds, compare_numbers);
    // Of two in the middle it is the faster, so that a slow half does not lower its own bar.
    const double median = valid > 0 ? speeds[valid / 2] : NAN;
    free(speeds);

    json_array_foreach (records, n, record) {
        const char *verdict = text_in(record, "verdict");
        const Finding finding = strcmp(verdict, "VALID") == 0
                                    ? judge_speed(number_in(record, "ns_per_day") / median, tolerance)
                                : strcmp(verdict, "INVALID") == 0 ? FINDING_WRONG
                                                                  : FINDING_FAILED;
        json_object_set_new(record, "screening",
                            json_pack("{ss so sf}", "finding", finding_name(finding), "median_ns_per_day",
                                      value_number(median), "tolerance_percent", tolerance));
    }
}

// ---- Cases ----

static bool same_input(const Result *a, const Result *b)
{
    return strcmp(a->sha256, b->sha256) == 0 && json_equal(a->changes, b->changes);
}

// Only those count that both have, because a later release may record more.
static bool same_settings(const Result *a, const Result *b)
{
    const char *name;
    json_t *value;
    json_object_foreach (a->settings, name, value)
        if (json_object_get(b->settings, name) && !value_equal(value, json_object_get(b->settings, name)))
            return false;
    return true;
}

static bool same_case(const Result *a, const Result *b)
{
    return same_input(a, b) && a->atoms == b->atoms && value_equal(a->tiles, b->tiles) && same_settings(a, b);
}

static void find_cases(Report *report)
{
    for (Result *result = report->results; result < report->results + report->count; result++) {
        const Result *first = report->results;
        while (first < result && !same_case(first, result))
            first++;
        result->case_number = first < result ? first->case_number : ++report->case_count;
    }
}

static void judge(const Report *report, Result *result)
{
    const Result *baseline = report->has_baseline ? report->results : NULL;
    double reference = result->median, tolerance = result->screening_tolerance;
    result->relative_to = "the median";
    if (baseline) {
        reference = result->case_number == baseline->case_number ? baseline->ns_per_day : NAN;
        if (!isnan(reference) && !report->lenient) {
            json_t *objections = baseline_objections(result, baseline);
            json_array_append_new(report->texts, objections);
            result->objections = json_string_value(objections);
            reference = *result->objections ? NAN : reference;
        }
        tolerance = result == baseline ? NAN : report->tolerance;
        result->relative_to = "the baseline";
    } else if (isnan(tolerance)) {
        for (const Result *other = report->results; other < report->results + report->count; other++)
            if (other->valid && other->case_number == result->case_number)
                reference = fmax(reference, other->ns_per_day);
        result->relative_to = "the best";
    }
    result->relative = result->valid ? result->ns_per_day / reference : NAN;
    if (result->valid && !isnan(tolerance))
        result->finding = isnan(reference) ? FINDING_INCOMPARABLE : judge_speed(result->relative, tolerance);
}

// ---- Scaling ----

// Members of an ensemble or a screening share their node with the others, so they say nothing about scaling.
static bool in_one_series(const Result *a, const Result *b, Scaling scaling)
{
    if (!a->valid || !b->valid || a->member || b->member || strcmp(a->label, b->label) != 0 ||
        strcmp(a->backend, b->backend) != 0 || strcmp(a->device, b->device) != 0)
        return false;
    if (scaling == SCALING_STRONG)
        return a->case_number == b->case_number;
    // Tiles come in whole numbers, so that a sweep cannot always keep the load exactly.
    const double load_ratio = (double)a->atoms / result_resources(a) / b->atoms * result_resources(b);
    return same_input(a, b) && fabs(log(load_ratio)) < 0.05;
}

static double speed_per_resource(const Result *result)
{
    return result->atom_steps_per_second / result_resources(result);
}

static void find_series(const Report *report, Result *result, Scaling scaling)
{
    const Result *base = result;
    bool varies = false;
    for (const Result *other = report->results; other < report->results + report->count; other++) {
        if (!in_one_series(result, other, scaling))
            continue;
        varies |= result_resources(other) != result_resources(result);
        const int excess = result_resources(other) - result_resources(base);
        if (excess < 0 || (excess == 0 && speed_per_resource(other) >= speed_per_resource(base)))
            base = other;
    }
    result->scaling[scaling].base = varies ? base : NULL;
    result->scaling[scaling].efficiency = varies ? speed_per_resource(result) / speed_per_resource(base) : NAN;
}

// ---- Warnings ----

static int energy_parts(const Result *result)
{
    return !isnan(result->gpu_joules_per_ns) + 2 * !isnan(result->cpu_joules_per_ns);
}

// Than an earlier result of its case.
static bool has_other_grid(const Result *first, const Result *result)
{
    while (first < result && (first->case_number != result->case_number || !first->grid))
        first++;
    return result->grid && !value_equal(first->grid, result->grid);
}

#define WARN(...) json_array_append_new(report->warnings, value_format(__VA_ARGS__))

static void warn(Report *report)
{
    const Result *first = report->results, *other_version = NULL, *metered = NULL, *misplaced = NULL, *retuned = NULL,
                 *warned = NULL;
    int not_valid = 0, cold = 0, misplaced_count = 0, warned_count = 0;
    bool meters_differ = false;
    for (const Result *result = first; result < first + report->count; result++) {
        not_valid += !result->valid;
        warned_count += *result->warned_checks != '\0';
        warned = *result->warned_checks ? result : warned;
        cold += result->cold;
        misplaced_count += *result->warning != '\0';
        misplaced = *result->warning ? result : misplaced;
        retuned = has_other_grid(first, result) ? result : retuned;
        other_version = strcmp(result->version, first->version) != 0 ? result : other_version;
        meters_differ |= metered && energy_parts(result) && energy_parts(result) != energy_parts(metered);
        metered = energy_parts(result) ? result : metered;
    }
    const int count = report->count;
    report->warnings = json_array();
    if (report->case_count > 1)
        WARN("The results are of %d cases, and ns/day is not comparable between them.", report->case_count);
    if (not_valid > 0)
        WARN("Not comparable, because the verdict is not VALID: %d of %d results.", not_valid, count);
    if (warned) {
        json_t *checks = describe_checks(warned, "warning", true);
        WARN("The verdict has a warning in %d of %d results, such as %s: %s.", warned_count, count, warned->name,
             json_string_value(checks));
        json_decref(checks);
    }
    if (other_version)
        WARN("The releases of Halyard differ: %s has %s, and %s has %s.", first->name, first->version,
             other_version->name, other_version->version);
    if (cold > 0)
        WARN("So short that the warm-up is timed too: %d of %d results.", cold, count);
    if (misplaced)
        WARN("Placement may have cost speed: %d of %d results, such as %s (%s).", misplaced_count, count,
             misplaced->name, misplaced->warning);
    if (retuned)
        WARN("Tuning has left %s another PME grid and cut-off than others of its case, at the same accuracy.",
             retuned->name);
    json_t *not_made = baseline_checks_not_made(report);
    if (report->has_baseline && json_string_length(not_made) > 0)
        json_array_append(report->warnings, not_made);
    json_decref(not_made);
    if (meters_differ)
        WARN("The energies are not comparable: they do not all count the same parts, of GPUs and processors.");
}

void report_finish(Report *report)
{
    find_cases(report);
    for (Result *result = report->results; result < report->results + report->count; result++) {
        judge(report, result);
        for (Scaling scaling = 0; scaling < SCALING_COUNT; scaling++)
            find_series(report, result, scaling);
    }
    warn(report);
}

bool report_accept(const Report *report, Error *error)
{
    const Result *worst = report->results;
    int flagged = 0;
    for (const Result *result = report->results; result < report->results + report->count; result++) {
        flagged += result->finding > FINDING_OK;
        worst = result->finding > worst->finding ? result : worst;
    }
    if (flagged == 0)
        return true;
    const Status status = worst->finding == FINDING_SLOW     ? STATUS_SLOW
                          : worst->finding == FINDING_FAILED ? STATUS_FAILED
                                                             : STATUS_INVALID;
    return error_set(error, status, "%d of %d did not pass%s %s (%s)", flagged, report->count - report->has_baseline,
                     flagged > 1 ? ", among them" : ":", worst->name, finding_name(worst->finding));
}
