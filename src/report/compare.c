#include "report/compare.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"

const char *finding_name(Finding finding)
{
    static const char *const names[] = {[FINDING_NONE] = "",       [FINDING_OK] = "ok",
                                        [FINDING_SLOW] = "slow",   [FINDING_INCOMPARABLE] = "not comparable",
                                        [FINDING_WRONG] = "wrong", [FINDING_FAILED] = "failed"};
    return names[finding];
}

static Finding judge_speed(double relative, double tolerance)
{
    return relative >= 1 - tolerance / 100 ? FINDING_OK : FINDING_SLOW;
}

// ---- Screening ----

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool has_verdict(const json_t *record, const char *verdict)
{
    return strcmp(json_string_value(json_object_get(record, "verdict")), verdict) == 0;
}

void screening_judge(json_t *records, double tolerance)
{
    double *speeds = NEW(double, json_array_size(records));
    size_t n, valid = 0;
    json_t *record;
    json_array_foreach (records, n, record)
        if (has_verdict(record, "VALID"))
            speeds[valid++] = json_number_value(json_object_get(record, "ns_per_day"));
    qsort(speeds, valid, sizeof *speeds, by_value);
    // Of two in the middle it is the faster, so that a slow half does not lower its own bar.
    const double median = valid > 0 ? speeds[valid / 2] : NAN;
    free(speeds);

    json_array_foreach (records, n, record) {
        const double speed = json_number_value(json_object_get(record, "ns_per_day"));
        const Finding finding = has_verdict(record, "VALID")     ? judge_speed(speed / median, tolerance)
                                : has_verdict(record, "INVALID") ? FINDING_WRONG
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

static void find_cases(Comparison *comparison)
{
    for (Result *result = comparison->results; result < comparison->results + comparison->count; result++) {
        const Result *first = comparison->results;
        while (first < result && !same_case(first, result))
            first++;
        result->case_number = first < result ? first->case_number : ++comparison->case_count;
    }
}

static void judge(const Comparison *comparison, Result *result)
{
    const Result *baseline = comparison->has_baseline ? comparison->results : NULL;
    double reference = result->median, tolerance = result->screening_tolerance;
    result->relative_to = "the median";
    if (baseline) {
        reference = result->case_number == baseline->case_number ? baseline->ns_per_day : NAN;
        tolerance = result == baseline ? NAN : comparison->tolerance;
        result->relative_to = "the baseline";
    } else if (isnan(tolerance)) {
        for (const Result *other = comparison->results; other < comparison->results + comparison->count; other++)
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

static void find_series(const Comparison *comparison, Result *result, Scaling scaling)
{
    const Result *base = result;
    bool varies = false;
    for (const Result *other = comparison->results; other < comparison->results + comparison->count; other++) {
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

static void warn(Comparison *comparison)
{
    const Result *first = comparison->results, *other_version = NULL, *metered = NULL, *misplaced = NULL,
                 *retuned = NULL, *warned = NULL;
    int not_valid = 0, cold = 0, misplaced_count = 0, warned_count = 0;
    bool meters_differ = false;
    for (const Result *result = first; result < first + comparison->count; result++) {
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
    json_t *list = comparison->warnings = json_array();
    if (comparison->case_count > 1)
        json_array_append_new(list, value_format("The results are of %d cases, and ns/day is not comparable between "
                                                 "them.",
                                                 comparison->case_count));
    if (not_valid > 0)
        json_array_append_new(list, value_format("Not comparable, because the verdict is not VALID: %d of %d results.",
                                                 not_valid, comparison->count));
    if (warned)
        json_array_append_new(list,
                              value_join(value_format("The verdict has a warning in %d of %d results, such as %s",
                                                      warned_count, comparison->count, warned->name),
                                         ": ", value_join(describe_checks(warned, "warning"), "", json_string("."))));
    if (other_version)
        json_array_append_new(list,
                              value_format("The releases of Halyard differ: %s has %s, and %s has %s.", first->name,
                                           first->version, other_version->name, other_version->version));
    if (cold > 0)
        json_array_append_new(
            list, value_format("So short that the warm-up is timed too: %d of %d results.", cold, comparison->count));
    if (misplaced)
        json_array_append_new(list,
                              value_format("Placement may have cost speed: %d of %d results, such as %s (%s).",
                                           misplaced_count, comparison->count, misplaced->name, misplaced->warning));
    if (retuned)
        json_array_append_new(
            list, value_format(
                      "Tuning has left %s another PME grid and cut-off than others of its case, at the same accuracy.",
                      retuned->name));
    if (meters_differ)
        json_array_append_new(list, json_string("The energies are not comparable: they do not all count the same "
                                                "parts, of GPUs and processors."));
}

void comparison_finish(Comparison *comparison)
{
    find_cases(comparison);
    for (Result *result = comparison->results; result < comparison->results + comparison->count; result++) {
        judge(comparison, result);
        for (Scaling scaling = 0; scaling < SCALING_COUNT; scaling++)
            find_series(comparison, result, scaling);
    }
    warn(comparison);
}

bool comparison_accept(const Comparison *comparison, Error *error)
{
    const Result *worst = comparison->results;
    int flagged = 0;
    for (const Result *result = comparison->results; result < comparison->results + comparison->count; result++) {
        flagged += result->finding > FINDING_OK;
        worst = result->finding > worst->finding ? result : worst;
    }
    if (flagged == 0)
        return true;
    const Status status = worst->finding == FINDING_SLOW     ? STATUS_SLOW
                          : worst->finding == FINDING_FAILED ? STATUS_FAILED
                                                             : STATUS_INVALID;
    return error_set(error, status, "%d of %d did not pass%s %s (%s)", flagged,
                     comparison->count - comparison->has_baseline, flagged > 1 ? ", among them" : ":", worst->name,
                     finding_name(worst->finding));
}
