// NVIDIA's three libraries. They are loaded at run time, so that the program starts on a node that has none of them.
//
// Call through the table, as in nvidia.cuMemAlloc(...). The vendor's macros turn such a name into its versioned form,
// cuMemAlloc_v2, alike in the call, in the table and in the look-up, so a symbol always matches its prototype.
#pragma once

#include <cuda.h>
#include <cufft.h>
#include <nvrtc.h>

#include "core/error.h"

// clang-format off
#define DRIVER_FUNCTIONS(X)                                                                                  \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString)                                                      \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem)        \
    X(cuDeviceGetPCIBusId) X(cuDeviceGetUuid_v2) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)    \
    X(cuCtxSetCurrent) X(cuCtxSynchronize) X(cuCtxGetStreamPriorityRange)                                    \
    X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemHostRegister) X(cuMemHostUnregister) \
    X(cuMemsetD8Async) X(cuMemcpyDtoDAsync) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync)                        \
    X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamWaitEvent) X(cuStreamSynchronize)             \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventElapsedTime)                                \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)                           \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiate) X(cuGraphExecUpdate)                 \
    X(cuGraphLaunch) X(cuGraphDestroy) X(cuGraphExecDestroy)                                                 \
    X(cuIpcGetMemHandle) X(cuIpcOpenMemHandle) X(cuIpcCloseMemHandle) X(cuStreamWriteValue32) X(cuStreamWaitValue32)

#define NVRTC_FUNCTIONS(X)                                                                                   \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram)                      \
    X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) \
    X(nvrtcGetPTXSize) X(nvrtcGetPTX) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)

#define CUFFT_FUNCTIONS(X) X(cufftPlanMany) X(cufftDestroy) X(cufftSetStream) X(cufftExecR2C) X(cufftExecC2R) X(cufftExecC2C)
// clang-format on

#define NVIDIA_MEMBER(name) __typeof__(name) *(name);
typedef struct {
    DRIVER_FUNCTIONS(NVIDIA_MEMBER)
    NVRTC_FUNCTIONS(NVIDIA_MEMBER)
    CUFFT_FUNCTIONS(NVIDIA_MEMBER)
} Nvidia;

extern Nvidia nvidia;

// Each fills its part of the table, or says what is missing. A library stays loaded.
bool nvidia_load_driver(Error *error);
bool nvidia_load_nvrtc(Error *error);
bool nvidia_load_cufft(Error *error);
