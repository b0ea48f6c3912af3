// Linked into the program, this gives a rank with WRONG in its environment a verdict of INVALID.
#include <stdlib.h>

#include "md/simulation.h"

bool __real_simulation_run(Simulation *simulation, const Observer *observer, RunResult *result, Error *error);

bool __wrap_simulation_run(Simulation *simulation, const Observer *observer, RunResult *result, Error *error)
{
    const bool ran = __real_simulation_run(simulation, observer, result, error);
    if (getenv("WRONG")) {
        Check *check = &result->verdict.checks[CHECK_FORCES];
        check->figure = 2 * check->limit;
        check->outcome = OUTCOME_FAILED;
        result->verdict.valid = false;
    }
    return ran;
}
