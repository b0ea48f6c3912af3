#include "io/words.h"

#include "support/testing.h"

static void a_list_that_is_cut_says_so(void **state)
{
    char list[12] = "";
    word_append(list, sizeof list, "one|two", 3);
    word_append(list, sizeof list, "", 0);
    word_append(list, sizeof list, "eleven", 6);
    assert_string_equal(list, "one, eleven");
    for (int n = 0; n < 2; n++) {
        word_append(list, sizeof list, "x", 1);
        assert_string_equal(list, "one, ele...");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_list_that_is_cut_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
