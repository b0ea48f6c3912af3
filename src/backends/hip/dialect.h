// HIP's dialect of backends/kernel.h. A team is a wavefront: 64 lanes on AMD Instinct, and 32 on Radeon.
#pragma once

#include "backends/cuda_hip/dialect.h"

// RESIDENT_TEAMS is left out. It would make the pair kernel spill, and AMD's compiler weighs registers against
// occupancy by itself.
#define LAUNCH_BOUNDS __launch_bounds__(BLOCK_TEAMS *TEAM)
#define ARGUMENTS const

#if TEAM > 32
typedef unsigned long long TeamMask;
#else
typedef unsigned TeamMask;
#endif

DEVICE int same_in_team(int value)
{
    return __builtin_amdgcn_readfirstlane(value);
}

DEVICE TeamMask team_ballot(Lane, bool condition)
{
    return (TeamMask)__ballot(condition);
}

// A wavefront's lanes run in step, so this only keeps the compiler from moving loads and stores across it.
DEVICE void team_sync(Lane)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// The instruction counts lanes in bytes.
DEVICE int team_shuffle_int(Lane, int value, int source)
{
    return __builtin_amdgcn_ds_bpermute(source * 4, value);
}

DEVICE float team_shuffle_float(Lane lane, float value, int source)
{
    return __int_as_float(team_shuffle_int(lane, __float_as_int(value), source));
}

template <typename Entry> DEVICE Entry read_only(const Entry *entry)
{
    return *entry;
}

DEVICE int bit_count(TeamMask mask)
{
    return __popcll(mask);
}

DEVICE int lowest_bit(TeamMask mask)
{
    return (int)__ffsll((unsigned long long)mask) - 1;
}
