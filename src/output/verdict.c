#include <inttypes.h>

#include "output/energy.h"
#include "output/log.h"

void log_window(FILE *file, const System *system, const RunResult *result)
{
    static const char *const causes[] = {
        [WINDOW_WHOLE_RUN] = "the whole run, with its warm-up",
        [WINDOW_AUTOMATIC] = "after warm-up and tuning",
        [WINDOW_ASKED] = "from the reset that was asked for",
        [WINDOW_PUT_OFF] = "the reset that was asked for was put off until PME tuning had ended",
    };
    fprintf(file, "Timed window: steps %" PRId64 " to %" PRId64 " (%s)\n", result->last.step + 1 - result->timed_steps,
            result->last.step, causes[result->window]);
    const StepSpread *spread = &result->spread;
    if (spread->samples > 1)
        fprintf(file, "  ms/step in %d pair-list lifetimes: least %.4g, 5%% %.4g, median %.4g, 95%% %.4g, most %.4g\n",
                spread->samples, 1e3 * spread->least, 1e3 * spread->low, 1e3 * spread->median, 1e3 * spread->high,
                1e3 * spread->most);
    else
        fputs("  It is too short to show a spread of step times.\n", file);
    log_energy_use(file, system, result);
    fputc('\n', file);
}

void log_verdict(FILE *file, const Verdict *verdict, bool all)
{
    static const char *const outcomes[] = {[OUTCOME_NOT_JUDGED] = "not judged",
                                           [OUTCOME_PASSED] = "passed",
                                           [OUTCOME_WARNING] = "WARNING",
                                           [OUTCOME_FAILED] = "FAILED"};
    fprintf(file, "Verdict: %s\n", verdict->valid ? "VALID" : "INVALID");
    for (const Check *check = verdict->checks; check < verdict->checks + CHECK_COUNT; check++) {
        if (!all && check->outcome != OUTCOME_WARNING && check->outcome != OUTCOME_FAILED)
            continue;
        fprintf(file, "  %-14s %-10s ", check->name, outcomes[check->outcome]);
        if (check->outcome != OUTCOME_NOT_JUDGED)
            fprintf(file, "%9.3g  limit %-9.3g %-10s ", check->figure, check->limit, check->unit);
        fprintf(file, "(%s)\n", check->note);
    }
    if (all)
        fprintf(file, "  Judged in %.2f s, outside the timed window.\n", verdict->seconds);
}
