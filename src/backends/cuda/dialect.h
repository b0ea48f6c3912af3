// CUDA's dialect of backends/kernel.h. Only NVRTC reads it; backends/cpu/dialect.h says what each function does.
#pragma once

#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define restrict __restrict__

// backends/cuda/compile.c writes the entry point of the one kernel that is wanted.
#define KERNEL(function, Args)
#define TUNED_KERNEL(function, Args, Flavour, ...)

#include "core/kernels/vector.h"

#define TEAM 32
#define ALL_LANES 0xFFFFFFFFU

typedef unsigned TeamMask;

typedef struct {
    int index, team;
    void *scratch;
} Lane;

template <int block_teams, int scratch_bytes> DEVICE Lane this_lane()
{
    // The shuffle shows the compiler that a warp has one value, so that whatever follows from `team` may use the
    // uniform registers and branch without diverging.
    const int warp = block_teams == 1 ? 0 : __shfl_sync(ALL_LANES, threadIdx.x / TEAM, 0);
    Lane lane = {(int)(threadIdx.x % TEAM), (int)blockIdx.x * block_teams + warp, nullptr};
    if constexpr (scratch_bytes > 0) {
        __shared__ Float4 scratch[block_teams][(scratch_bytes + sizeof(Float4) - 1) / sizeof(Float4)];
        lane.scratch = scratch[warp];
    }
    return lane;
}

DEVICE TeamMask team_ballot(Lane, bool condition)
{
    return __ballot_sync(ALL_LANES, condition);
}

DEVICE void team_sync(Lane)
{
    __syncwarp();
}

DEVICE int team_shuffle_int(Lane, int value, int source)
{
    return __shfl_sync(ALL_LANES, value, source);
}

DEVICE float team_shuffle_float(Lane, float value, int source)
{
    return __shfl_sync(ALL_LANES, value, source);
}

DEVICE float read_only(const float *entry)
{
    return __ldg(entry);
}

DEVICE Float2 read_only(const Float2 *entry)
{
    const float2 value = __ldg((const float2 *)entry);
    return {value.x, value.y};
}

DEVICE int bit_count(TeamMask mask)
{
    return __popc(mask);
}

DEVICE int lowest_bit(TeamMask mask)
{
    return __ffs(mask) - 1;
}

DEVICE int atomic_add_int(int *target, int value)
{
    return atomicAdd(target, value);
}

DEVICE bool atomic_set_if_empty(int *target, int value)
{
    return atomicCAS(target, -1, value) == -1;
}

DEVICE void atomic_add_float(float *target, float value)
{
    atomicAdd(target, value);
}

DEVICE void atomic_add_double(double *target, double value)
{
    atomicAdd(target, value);
}

DEVICE void atomic_add_local(int *target, int value)
{
    atomicAdd(target, value);
}

#if __CUDA_ARCH__ >= 900
#define VECTOR_ATOMICS
DEVICE void atomic_add_float4(Float4 *target, Float4 value)
{
    atomicAdd((float4 *)target, make_float4(value.x, value.y, value.z, value.w));
}
#endif

// One instruction, since denormals are flushed.
DEVICE float fast_rsqrt(float x)
{
    return rsqrtf(x);
}

DEVICE float fast_exp(float x)
{
    return __expf(x);
}
