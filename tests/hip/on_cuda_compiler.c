// hipRTC by way of NVRTC. Kernels keep HIP's dialect, whose intrinsics are defined here in CUDA's terms.
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

#define __HIP_PLATFORM_AMD__
#include <hip/hip_version.h>
#include <hip/hiprtc.h>

#if HIP_VERSION_MAJOR >= 7
typedef const char *const *Texts;
#else
typedef const char **Texts;
#endif

static const char intrinsics[] = "#define __ballot(condition) __ballot_sync(~0U, condition)\n"
                                 "#define __builtin_amdgcn_readfirstlane(value) __shfl_sync(~0U, value, 0)\n"
                                 "#define __builtin_amdgcn_ds_bpermute(at, value) __shfl_sync(~0U, value, (at) / 4)\n"
                                 "#define __builtin_amdgcn_wave_barrier() __syncwarp()\n"
                                 "#define __builtin_amdgcn_fence(order, scope)\n";

// The two number their results alike.
#define FORWARD(function, parameters, call) \
    hiprtcResult function parameters        \
    {                                       \
        return (hiprtcResult)(call);        \
    }

static nvrtcResult create(hiprtcProgram *program, const char *text, const char *name, int headers, Texts texts,
                          Texts names)
{
    char *whole = NULL;
    if (asprintf(&whole, "%s%s", intrinsics, text) < 0)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    const nvrtcResult result = nvrtcCreateProgram((nvrtcProgram *)program, whole, name, headers, texts, names);
    free(whole);
    return result;
}

static nvrtcResult compile(hiprtcProgram program, int count, Texts options)
{
    char name[16], target[32];
    if (count < 1 || sscanf(options[0], "--offload-arch=%15[^:]", name) != 1)
        return NVRTC_ERROR_INVALID_OPTION;
    snprintf(target, sizeof target, "-arch=%s", name);
    return nvrtcCompileProgram(
        (nvrtcProgram)program, 5,
        (const char *[]){target, "-std=c++20", "-ftz=true", "-prec-div=false", "-prec-sqrt=false"});
}

const char *hiprtcGetErrorString(hiprtcResult result)
{
    return nvrtcGetErrorString((nvrtcResult)result);
}

FORWARD(hiprtcVersion, (int *major, int *minor), nvrtcVersion(major, minor))
FORWARD(hiprtcCreateProgram,
        (hiprtcProgram * program, const char *text, const char *name, int headers, Texts texts, Texts names),
        create(program, text, name, headers, texts, names))
FORWARD(hiprtcDestroyProgram, (hiprtcProgram * program), nvrtcDestroyProgram((nvrtcProgram *)program))
FORWARD(hiprtcCompileProgram, (hiprtcProgram program, int count, Texts options), compile(program, count, options))
FORWARD(hiprtcGetProgramLogSize, (hiprtcProgram program, size_t *bytes),
        nvrtcGetProgramLogSize((nvrtcProgram)program, bytes))
FORWARD(hiprtcGetProgramLog, (hiprtcProgram program, char *log), nvrtcGetProgramLog((nvrtcProgram)program, log))
FORWARD(hiprtcGetCodeSize, (hiprtcProgram program, size_t *bytes), nvrtcGetCUBINSize((nvrtcProgram)program, bytes))
FORWARD(hiprtcGetCode, (hiprtcProgram program, char *code), nvrtcGetCUBIN((nvrtcProgram)program, code))
