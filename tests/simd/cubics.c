// The cubics that stand for Ewald's smooth force. forms.c covers the instruction that picks their coefficients.
#include "nbnxm/simd/cubics.h"

#include "core/splitting.h"
#include "nbnxm/potential.h"
#include "support/cases.h"
#include "support/testing.h"

// Up to the last float inside the cut-off, and with the limit that the GPU's quotient has.
static void assert_accurate(const Cubics *cubics, const Splitting *splitting, float cutoff_squared)
{
    enum { POINTS = 4000 };
    for (int n = 0; n <= POINTS; n++) {
        const float r_squared = nextafterf(cutoff_squared * ((float)n / POINTS), 0);
        assert_near(cubics_at(cubics, simd_float(r_squared))[0] / pow(splitting->beta, 3),
                    splitting->force(splitting, splitting->beta * sqrt((double)r_squared)),
                    splitting->force_error + 2 * FLT_EPSILON);
    }
}

static void they_serve_only_where_they_are_as_accurate_as_the_polynomial(void **state)
{
    (void)state;
    Error error;
    System *system = input_read_case("water", &error);
    for (int tenths = 7; tenths <= 20; tenths++)
        for (int digits = 3; digits <= 9; digits++) {
            system->settings.cutoff = 0.1 * tenths;
            system->settings.ewald_tolerance = pow(10, -digits);
            const PairPotential potential = potential_of(system, (KernelChoices){0}).constants;
            const Splitting splitting = splitting_of_coulomb(system);
            const Cubics *cubics = cubics_of(&potential.coulomb);
            assert_true(digits <= 5 ? cubics != NULL : digits < 8 || !cubics);
            if (cubics)
                assert_accurate(cubics, &splitting, potential.cutoff_squared);
        }
    system_destroy(system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(they_serve_only_where_they_are_as_accurate_as_the_polynomial)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
