// A lane gets its stack from makecontext, once. After that lanes switch by _setjmp and _longjmp, which unlike
// swapcontext make no system call. The fortified _longjmp would refuse to change stacks, so this file is built without.
#include "devices/teams.h"

#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "backends/kernel.h"
#include "core/memory.h"

// Not a power of two, so that the tops of the stacks fall in different sets of the cache.
enum { STACK_BYTES = 256 * 1024 + 576 };

typedef union {
    int whole;
    float real;
} Value;

// What the lanes hand in at one team call.
typedef struct {
    const char *site;
    TeamMask ballot;
    Value values[WIDEST_TEAM];
} Meeting;

typedef struct {
    const KernelCode *code;
    const void *args, *flavour;
    void *scratch;
    int team;

    // In a round every lane has one turn, which ends at a team call or with its return. Lanes read the last round's
    // meeting while they fill this one's.
    unsigned round;
    int turn, scramble; // the lane that runs is turn ^ scramble
    Meeting meetings[2];

    jmp_buf caller, lanes[WIDEST_TEAM];
    char stacks[WIDEST_TEAM][STACK_BYTES];
} Team;

static _Thread_local Team *current; // lasts as long as its thread
static const char returned[] = "the kernel's end";

int teams_width = 32;

__attribute__((constructor)) static void choose_width(void)
{
    const char *width = getenv("HALYARD_TEST_TEAM");
    if (width)
        teams_width = (int)strtol(width, NULL, 10);
    if (teams_width != 16 && teams_width != 32 && teams_width != 64)
        error_abort("HALYARD_TEST_TEAM must be 16, 32 or 64");
}

static int running_lane(const Team *team)
{
    return team->turn ^ team->scramble;
}

// The order looks random, but is the same in every run.
static void begin_round(Team *team)
{
    team->round++;
    team->turn = 0;
    team->scramble = (int)(((unsigned)team->team * 40503U + team->round) * 2654435761U / (UINT32_MAX / TEAM + 1));
    team->meetings[team->round % 2].ballot = 0;
}

// Ends the running lane's turn, and returns when every lane has handed in its part.
static const Meeting *meet(const char *site, bool condition, Value value)
{
    Team *team = current;
    Meeting *meeting = &team->meetings[team->round % 2];
    const int lane = running_lane(team);
    if (team->turn == 0)
        meeting->site = site;
    else if (site != meeting->site && strcmp(site, meeting->site) != 0)
        error_abort("the lanes of team %d of kernel %s disagree: lane %d is at %s, and lane %d at %s", team->team,
                    team->code->name, team->scramble, meeting->site, lane, site);
    meeting->ballot |= (TeamMask)condition << lane;
    meeting->values[lane] = value;

    if (_setjmp(team->lanes[lane]))
        return meeting;
    if (++team->turn == TEAM) {
        if (site == returned)
            _longjmp(team->caller, 1);
        begin_round(team);
    }
    _longjmp(team->lanes[running_lane(team)], 1);
}

uint64_t teams_ballot(const char *site, bool condition)
{
    return meet(site, condition, (Value){0})->ballot;
}

static Value shuffle(const char *site, Value value, int source)
{
    if (source < 0 || source >= TEAM)
        error_abort("kernel %s reads from lane %d in %s", current->code->name, source, site);
    return meet(site, false, value)->values[source];
}

int teams_shuffle_int(const char *site, int value, int source)
{
    return shuffle(site, (Value){.whole = value}, source).whole;
}

float teams_shuffle_float(const char *site, float value, int source)
{
    return shuffle(site, (Value){.real = value}, source).real;
}

static _Noreturn void lane_main(void)
{
    if (!_setjmp(current->lanes[running_lane(current)]))
        _longjmp(current->caller, 1);
    for (const Team *team = current;; meet(returned, false, (Value){0}))
        team->code->run(team->args, team->flavour, team->team, team->team + 1, running_lane(team), team->scratch);
}

static void start_lane(Team *team)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = team->stacks[running_lane(team)], .ss_size = STACK_BYTES};
    context.uc_link = NULL;
    makecontext(&context, lane_main, 0);
    if (!_setjmp(team->caller))
        setcontext(&context);
}

static void run_team(Team *team)
{
    if (team->scratch)
        memset(team->scratch, 0xFF, team->code->scratch_bytes);
    team->round = 0;
    begin_round(team);
    if (!_setjmp(team->caller))
        _longjmp(team->lanes[running_lane(team)], 1);
}

void teams_run(const KernelCode *code, const void *args, const void *flavour, int first, int end, void *scratch)
{
    if (!current)
        for (current = NEW(Team, 1); current->turn < TEAM; current->turn++)
            start_lane(current);
    Team *team = current;
    team->code = code;
    team->args = args;
    team->flavour = flavour;
    team->scratch = scratch;
    for (team->team = first; team->team < end; team->team++)
        run_team(team);
}
