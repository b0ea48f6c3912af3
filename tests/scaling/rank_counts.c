// Any number of ranks runs, with the grid and the PME ranks left to Halyard, or is told which numbers would.
#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "support/crowd.h"

enum { MIXTURE, TINY_WITH_PME_RANK };

static Forces got;
static Error refusal;

static System *system_of(int choice)
{
    const Box box = choice == MIXTURE ? box_triclinic(2.4) : box_dodecahedron(1.6);
    return synthetic_system(&(Recipe){.box = box,
                                      .mesh_order = 4,
                                      .mesh_spacing = 0.12,
                                      .every_term = choice == MIXTURE,
                                      .contents = choice == MIXTURE ? CONTENTS_MIXTURE : CONTENTS_WATER});
}

static void work(int choice, const Comm *group)
{
    System *system = system_of(choice);
    RunOptions options = runs_options();
    free(got.f);
    got = (Forces){0};
    if (choice == MIXTURE) {
        got = runs_evaluate(system, options, group);
    } else {
        options.placement.mesh_ranks = comm_size(group) > 1;
        refusal = (Error){0};
        simulation_destroy(simulation_create(system, &options, group, &refusal));
    }
    system_destroy(system);
}

static void forces_do_not_depend_on_the_rank_count(void **state)
{
    (void)state;
    static const int counts[] = {2, 3, 4, 5, 6, 7, 8, 13, 27};
    System *system = system_of(MIXTURE);
    const Forces want = runs_evaluate(system, runs_options(), NULL);
    const Limits limits = limits_of_rounding(system, &want);
    for (int n = 0; n < LENGTH(counts); n++) {
        crowd_call(work, MIXTURE, counts[n]);
        assert_forces_agree(system, &got, &want, &limits);
    }
    free(want.f);
    system_destroy(system);
}

static void a_refusal_names_rank_counts_that_work(void **state)
{
    (void)state;
    crowd_call(work, TINY_WITH_PME_RANK, 3);
    assert_int_equal(refusal.status, STATUS_BAD_INPUT);
    char list[64];
    snprintf(list, sizeof list, "%s", strrchr(refusal.message, ':') + 1);
    int named = 0;
    for (const char *word = strtok(list, ", "); word; word = strtok(NULL, ", "), named++) {
        const int ranks = (int)strtol(word, NULL, 10);
        crowd_call(work, TINY_WITH_PME_RANK, ranks);
        assert_string_equal(refusal.message, "");
    }
    assert_int_equal(named, 4);
}

static int lead(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(forces_do_not_depend_on_the_rank_count),
                                       cmocka_unit_test(a_refusal_names_rank_counts_that_work)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(int argc, char **argv)
{
    return crowd_main(argc, argv, work, lead);
}
