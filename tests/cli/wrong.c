// Linked into the program, this gives a rank with WRONG in its environment a verdict of INVALID.
#include <stdlib.h>

#include "md/simulation.h"
#include "support/wrap.h"

WRAP(simulation_run);
bool wrapped_simulation_run(Simulation *simulation, const Observer *observer, RunResult *result, Error *error)
{
    WRAPPER_RAN(simulation_run);
    const bool ran = real_simulation_run(simulation, observer, result, error);
    if (getenv("WRONG")) {
        Check *check = &result->verdict.checks[CHECK_FORCES];
        check->figure = 2 * check->limit;
        check->outcome = OUTCOME_FAILED;
        result->verdict.valid = false;
    }
    return ran;
}
