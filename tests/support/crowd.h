// Tests in which several ranks take part. Rank 0 alone runs cmocka. A test calls the others in, and all finish their
// collective work before it asserts anything, so that a failure leaves no rank waiting.
#pragma once

#include <string.h>

#include "support/runs.h"
#include "support/wrap.h"

static Comm *world;

// Collective over the world, with rank 0's arguments. The first `ranks` do `work`. Returns false if `ranks` is 0.
static bool crowd_call(void (*work)(int choice, const Comm *group), int choice, int ranks)
{
    int order[] = {choice, ranks};
    if (ranks > comm_size(world))
        error_abort("this test needs %d ranks", ranks);
    comm_rest(world);
    comm_broadcast(world, 0, order, sizeof order);
    Comm *group = comm_subset(world, comm_rank(world) < order[1]);
    if (group)
        work(order[0], group);
    comm_destroy(group);
    return order[1] > 0;
}

static int crowd_main(int argc, char **argv, void (*work)(int choice, const Comm *group), int (*lead)(void))
{
    world = comm_start();
    int status = runs_configure(argc, argv);
    if (status == 0 && comm_rank(world) == 0) {
        status = lead();
        crowd_call(work, 0, 0);
    } else if (status == 0) {
        while (crowd_call(work, 0, 0))
            continue;
    }
    wrappers_pool(world, argc > 2 && strcmp(argv[2], "*") != 0);
    comm_finish(world);
    return status;
}
