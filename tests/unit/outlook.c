// When a plan is left, and how long lists last. The measurements are made up.
#include "plan/outlook.h"

#include "support/lattices.h"
#include "support/testing.h"

typedef struct {
    System *system;
    Plan plan;
    Outlook outlook;
    int changes;
} Story;

static const Machine machine = {.ranks = 1, .ranks_per_node = 1, .threads = 1};
static const Division division = {{1, 1, 1}, .domain_ranks = 1};

static Story story_begin(void)
{
    Story story = {lattice_system(CONTENTS_ARGON, (int[]){20, 20, 20}, 0.55, 1)};
    story.system->settings.dt = 0.005;
    set_thermostat(story.system, 300, 1);
    set_barostat(story.system, 1, 1e-4, 1);
    const Conditions wanted = outlook_first_conditions(story.system);
    Error error;
    assert_true(plan_make(&story.plan, story.system, &wanted, &machine, &division, 100, &error));
    story.outlook = outlook_begin(&story.plan, story.system);
    return story;
}

// The lists live in full. The distance of a pair spreads by 0.35 nm/ps, up to `cage` nm. Returns the next lifetime.
static int search(Story *story, double temperature, double cage, double stretch)
{
    const int steps = story->outlook.lifetime;
    Conditions measured = story->outlook.now, wanted;
    measured.temperature = temperature;
    measured.spreading = fmin(0.35, cage / (steps * story->system->settings.dt));
    for (int d = 0; d < 3; d++)
        measured.box.vector[d][d] *= stretch;
    Error error;
    if (outlook_leaves_plan(&story->outlook, &story->plan, story->system, &measured, steps, &wanted)) {
        assert_true(plan_make(&story->plan, story->system, &wanted, &machine, &division, 100, &error));
        story->changes++;
    }
    outlook_advance(&story->outlook, &story->plan, story->system, &measured, steps);
    return story->outlook.lifetime;
}

static Story settled_liquid(void)
{
    Story story = story_begin();
    assert_int_equal(story.outlook.lifetime, 1);
    static const int lifetimes[] = {3, 9, 27, 81, 100, 100};
    for (int n = 0; n < 6; n++) {
        assert_int_equal(story.outlook.settled, n > 4);
        assert_int_equal(search(&story, n % 2 ? 297 : 303, 0.03, 1), lifetimes[n]);
    }
    return story;
}

static void a_liquid_in_equilibrium_keeps_its_first_plan(void **state)
{
    (void)state;
    Story story = settled_liquid();
    assert_int_equal(story.changes, 0);
    system_destroy(story.system);
}

static void a_gas_gets_a_list_that_no_collision_escapes(void **state)
{
    (void)state;
    Story story = story_begin();
    for (int n = 0; n < 10; n++) {
        const int lifetime = search(&story, 300, INFINITY, 1);
        assert_true(story.plan.outer_radius >= 0.4 + 6 * 0.35 * lifetime * story.system->settings.dt);
    }
    assert_int_equal(story.outlook.lifetime, 100);
    assert_int_equal(story.changes, 1);
    system_destroy(story.system);
}

static void heating_shortens_the_lists_and_cooling_the_radii(void **state)
{
    (void)state;
    Story story = settled_liquid();
    const double cold = story.plan.outer_radius, travel = outlook_travel(&story.outlook, &story.plan, story.system);
    assert_in_range(search(&story, 1200, 0.03, 1), 1, 30);
    assert_true(story.plan.conditions.temperature > 1200 && story.plan.outer_radius > cold + 0.1);
    while (search(&story, 1200, 0.03, 1) < 100)
        continue;
    assert_true(outlook_travel(&story.outlook, &story.plan, story.system) - 0.2 > 2 * (travel - 0.2));
    search(&story, 300, 0.03, 1);
    assert_near(story.plan.outer_radius, cold, 0.001);
    assert_int_equal(story.changes, 2);
    system_destroy(story.system);
}

static void a_cell_that_shrinks_fast_shortens_the_lists(void **state)
{
    (void)state;
    Story story = settled_liquid();
    assert_int_equal(search(&story, 300, 0.03, 1.05), 100);
    assert_in_range(search(&story, 300, 0.03, 0.9), 10, 50);
    system_destroy(story.system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_liquid_in_equilibrium_keeps_its_first_plan),
        cmocka_unit_test(a_gas_gets_a_list_that_no_collision_escapes),
        cmocka_unit_test(heating_shortens_the_lists_and_cooling_the_radii),
        cmocka_unit_test(a_cell_that_shrinks_fast_shortens_the_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
