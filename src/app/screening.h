// `screen`: every member makes the same run, and one rank judges and stores their results.
#pragma once

#include "app/run.h"

// Collective over the job. A member that cannot start, that fails or that hangs is a finding, and the others go on.
// After a hang this does not return, but ends all ranks once the results are stored. `member` is the run's.
bool screening_run(MemberRun *run, JobMember *member, Error *error);
