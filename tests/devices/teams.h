// A GPU's teams on the CPU. The tests build the library a second time with this header ahead of every file, which
// makes each lane a coroutine, so that the kernels' lane logic runs, and can be debugged, without a GPU. A team has 32
// lanes, or the 16 or 64 that $HALYARD_TEST_TEAM names.
//
// Each lane runs alone from one team call to the next, and the lanes' order changes every time, so lanes that share
// memory with no team call between the write and the read get wrong values. (Any team call orders memory here; on a
// GPU only team_sync does.) Local memory starts as NaNs. The run ends with a message if the lanes of a team meet at
// different calls, if some return while others wait, or if one shuffles from a lane that does not exist.
#pragma once

#include "backends/device.h"

extern int teams_width;

#define TEAM teams_width
#define RUN_TEAMS teams_run

#define TEAMS_QUOTE(text) #text
#define TEAMS_SITE(call, line) call " at " __FILE__ ":" TEAMS_QUOTE(line)

#define team_ballot(lane, condition) ((void)(lane), teams_ballot(TEAMS_SITE("team_ballot", __LINE__), condition))
#define team_sync(lane) ((void)(lane), (void)teams_ballot(TEAMS_SITE("team_sync", __LINE__), false))
#define team_shuffle_int(lane, value, source) \
    ((void)(lane), teams_shuffle_int(TEAMS_SITE("team_shuffle_int", __LINE__), value, source))
#define team_shuffle_float(lane, value, source) \
    ((void)(lane), teams_shuffle_float(TEAMS_SITE("team_shuffle_float", __LINE__), value, source))

void teams_run(const KernelCode *code, const void *args, const void *flavour, int first, int end, void *scratch);
uint64_t teams_ballot(const char *site, bool condition);
int teams_shuffle_int(const char *site, int value, int source);
float teams_shuffle_float(const char *site, float value, int source);
