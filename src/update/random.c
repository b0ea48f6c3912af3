#include "update/random.h"

#include <math.h>

#include "core/units.h"

// SplitMix64 (Steele, Lea and Flood, 2014).
static uint64_t next_bits(Random *random)
{
    uint64_t bits = random->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

// In (0, 1].
static double uniform(Random *random)
{
    return ldexp((double)(next_bits(random) >> 11) + 1, -53);
}

Random random_at(int64_t seed, int64_t step, int use)
{
    Random random = {(uint64_t)seed};
    random.state = next_bits(&random) ^ (uint64_t)step;
    random.state = next_bits(&random) ^ (uint64_t)use;
    random.state = next_bits(&random);
    return random;
}

double random_normal(Random *random)
{
    const double radius = sqrt(-2 * log(uniform(random)));
    return radius * cos(2 * PI * uniform(random));
}

// Twice a gamma variate of shape degrees/2, by the method of Marsaglia and Tsang (2000). That needs a shape of at
// least 1, so the variate is drawn for one more and scaled back.
double random_chi_squared(Random *random, double degrees)
{
    if (degrees <= 0)
        return 0;
    const double shape = degrees / 2, d = shape + 1 - 1.0 / 3;
    for (;;) {
        const double x = random_normal(random), v = pow(1 + x / sqrt(9 * d), 3);
        if (v > 0 && log(uniform(random)) < x * x / 2 + d * (1 - v + log(v)))
            return 2 * d * v * pow(uniform(random), 1 / shape);
    }
}
