// The emulation of teams catches the mistakes that it is meant to catch.
#include "backends/kernel.h"
#include "devices/death.h"

typedef enum { NO_MISTAKE, NO_SYNC, EARLY_RETURN, OTHER_CALL, NO_SUCH_LANE } Mistake;

typedef struct {
    GLOBAL int *wrong;
    Mistake mistake;
    int writer, reader;
} PassArgs;

// One lane passes a number to another through local memory.
DEVICE void pass(Lane lane, const PassArgs *args, NoFlavour flavour)
{
    (void)flavour;
    LOCAL int *shared = (LOCAL int *)lane.scratch;
    if (lane.index == args->writer)
        *shared = 42;
    if (args->mistake == EARLY_RETURN && lane.index == 5)
        return;
    if (args->mistake == NO_SUCH_LANE)
        team_shuffle_int(lane, 0, lane.index + 1);
    if (args->mistake == OTHER_CALL && lane.index == 5)
        team_ballot(lane, true);
    else if (args->mistake != NO_SYNC)
        team_sync(lane);
    if (lane.index == args->reader && *shared != 42)
        atomic_add_int(args->wrong, 1);
}
TUNED_KERNEL(pass, PassArgs, NoFlavour, SCRATCH(int))

static int wrong_teams(PassArgs args)
{
    Error error;
    Device *device = device_open(backend_named("cpu"), 0, 1, &error);
    Stream *stream = device_stream(device, "main", false);
    int wrong = 0;
    args.wrong = DEVICE_TABLE(device, &wrong, 1);
    stream_launch_teams(stream, device_kernel(device, &pass_code, &(NoFlavour){0}, "pass"), 16, &args);
    stream_read(stream, &wrong, args.wrong, 0, sizeof wrong);
    device_close(device);
    return wrong;
}

static void a_missing_sync_shows_between_any_two_lanes(void **state)
{
    (void)state;
    for (int writer = 0; writer < TEAM; writer++)
        for (int reader = 0; reader < TEAM; reader++) {
            assert_int_equal(wrong_teams((PassArgs){NULL, NO_MISTAKE, writer, reader}), 0);
            assert_int_equal(wrong_teams((PassArgs){NULL, NO_SYNC, writer, reader}) > 0, writer != reader);
        }
}

static void make_mistake(void *mistake)
{
    wrong_teams((PassArgs){.mistake = *(Mistake *)mistake});
}

static void misused_team_calls_end_the_run(void **state)
{
    (void)state;
    assert_ends_run(make_mistake, &(Mistake){EARLY_RETURN}, "at the kernel's end");
    assert_ends_run(make_mistake, &(Mistake){OTHER_CALL}, "team_ballot at ");
    assert_ends_run(make_mistake, &(Mistake){NO_SUCH_LANE}, "kernel pass reads from lane 32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_sync_shows_between_any_two_lanes),
        cmocka_unit_test(misused_team_calls_end_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
