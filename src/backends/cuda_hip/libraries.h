// The calls that CUDA and HIP have in common: those of the driver, the run-time compiler and the FFT library. All are
// loaded at run time, so that the program starts on a node that has none of them.
//
// A row gives our name for a call, CUDA's, HIP's, and the parameters in plain C types: every handle and device address
// is a pointer, and every enumeration an int. Each call returns a status, which is 0 for success.
// tests/devices/prototypes.cpp holds the rows and the constants against the vendors' headers.
#pragma once

#include <stdint.h>

#include "backends/peer.h"

// An int in cuFFT and a pointer in hipFFT. Starting from 0, this holds either on a little-endian machine.
typedef uintptr_t FftPlan;

// clang-format off
#define DRIVER_CALLS(X)                                                                                                \
    X(init,             cuInit,                      hipInit,                         (unsigned flags))                \
    X(version,          cuDriverGetVersion,          hipRuntimeGetVersion,            (int *version))                  \
    X(device_count,     cuDeviceGetCount,            hipGetDeviceCount,               (int *count))                    \
    X(device_at,        cuDeviceGet,                 hipDeviceGet,                    (int *device, int index))        \
    X(device_name,      cuDeviceGetName,             hipDeviceGetName,                (char *name, int room, int device)) \
    X(device_attribute, cuDeviceGetAttribute,        hipDeviceGetAttribute,           (int *value, int which, int device)) \
    X(device_memory,    cuDeviceTotalMem,            hipDeviceTotalMem,               (size_t *bytes, int device))     \
    X(device_pci,       cuDeviceGetPCIBusId,         hipDeviceGetPCIBusId,            (char *address, int room, int device)) \
    /* CUDA's first version gives a MIG slice its card's. */                                                           \
    X(device_uuid,      cuDeviceGetUuid_v2,          hipDeviceGetUuid,                (void *uuid, int device))        \
    X(device_wait,      cuCtxSynchronize,            hipDeviceSynchronize,            (void))                          \
    X(allocate,         cuMemAlloc,                  hipMalloc,                       (void **buffer, size_t bytes))   \
    X(free,             cuMemFree,                   hipFree,                         (void *buffer))                  \
    X(allocate_pinned,  cuMemHostAlloc,              hipHostMalloc,                   (void **host, size_t bytes, unsigned flags)) \
    X(free_pinned,      cuMemFreeHost,               hipHostFree,                     (void *host))                    \
    X(pin,              cuMemHostRegister,           hipHostRegister,                 (void *host, size_t bytes, unsigned flags)) \
    X(unpin,            cuMemHostUnregister,         hipHostUnregister,               (void *host))                    \
    X(fill,             cuMemsetD8Async,             hipMemsetD8Async,                (void *to, unsigned char byte, size_t bytes, void *stream)) \
    X(copy,             cuMemcpyDtoDAsync,           hipMemcpyDtoDAsync,              (void *to, const void *from, size_t bytes, void *stream)) \
    X(upload,           cuMemcpyHtoDAsync,           hipMemcpyHtoDAsync,              (void *to, const void *from, size_t bytes, void *stream)) \
    X(download,         cuMemcpyDtoHAsync,           hipMemcpyDtoHAsync,              (void *to, const void *from, size_t bytes, void *stream)) \
    X(priorities,       cuCtxGetStreamPriorityRange, hipDeviceGetStreamPriorityRange, (int *least, int *greatest))     \
    X(stream_create,    cuStreamCreateWithPriority,  hipStreamCreateWithPriority,     (void **stream, unsigned flags, int priority)) \
    X(stream_destroy,   cuStreamDestroy,             hipStreamDestroy,                (void *stream))                  \
    X(stream_await,     cuStreamWaitEvent,           hipStreamWaitEvent,              (void *stream, void *event, unsigned flags)) \
    X(stream_wait,      cuStreamSynchronize,         hipStreamSynchronize,            (void *stream))                  \
    X(event_create,     cuEventCreate,               hipEventCreateWithFlags,         (void **event, unsigned flags))  \
    X(event_destroy,    cuEventDestroy,              hipEventDestroy,                 (void *event))                   \
    X(event_signal,     cuEventRecord,               hipEventRecord,                  (void *event, void *stream))     \
    X(event_query,      cuEventQuery,                hipEventQuery,                   (void *event))                   \
    X(event_elapsed,    cuEventElapsedTime,          hipEventElapsedTime,             (float *milliseconds, void *start, void *stop)) \
    X(module_load,      cuModuleLoadData,            hipModuleLoadData,               (void **module, const void *code)) \
    X(module_unload,    cuModuleUnload,              hipModuleUnload,                 (void *module))                  \
    X(module_function,  cuModuleGetFunction,         hipModuleGetFunction,            (void **function, void *module, const char *name)) \
    X(launch,           cuLaunchKernel,              hipModuleLaunchKernel,                                            \
      (void *function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,                    \
       unsigned threads_y, unsigned threads_z, unsigned local_bytes, void *stream, void **parameters, void **extra))   \
    X(begin_capture,    cuStreamBeginCapture,        hipStreamBeginCapture,           (void *stream, int mode))        \
    X(end_capture,      cuStreamEndCapture,          hipStreamEndCapture,             (void *stream, void **capture))  \
    X(capture_destroy,  cuGraphDestroy,              hipGraphDestroy,                 (void *capture))                 \
    X(graph_create,     cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags,    (void **graph, void *capture, unsigned long long flags)) \
    X(graph_launch,     cuGraphLaunch,               hipGraphLaunch,                  (void *graph, void *stream))     \
    X(graph_destroy,    cuGraphExecDestroy,          hipGraphExecDestroy,             (void *graph))                   \
    X(export_buffer,    cuIpcGetMemHandle,           hipIpcGetMemHandle,              (PeerHandle *handle, void *buffer)) \
    X(open_remote,      cuIpcOpenMemHandle,          hipIpcOpenMemHandle,             (void **remote, PeerHandle handle, unsigned flags)) \
    X(close_remote,     cuIpcCloseMemHandle,         hipIpcCloseMemHandle,            (void *remote))                  \
    X(write_value,      cuStreamWriteValue32,        hipStreamWriteValue32,           (void *stream, void *flag, uint32_t value, unsigned flags))

#define COMPILER_CALLS(X)                                                                                              \
    X(compiler_version, nvrtcVersion,                hiprtcVersion,                   (int *major, int *minor))        \
    X(program_create,   nvrtcCreateProgram,          hiprtcCreateProgram,                                              \
      (void **program, const char *text, const char *name, int headers, const char **texts, const char **names))       \
    X(program_destroy,  nvrtcDestroyProgram,         hiprtcDestroyProgram,            (void **program))                \
    X(compile,          nvrtcCompileProgram,         hiprtcCompileProgram,            (void *program, int count, const char *const *options)) \
    X(log_size,         nvrtcGetProgramLogSize,      hiprtcGetProgramLogSize,         (void *program, size_t *bytes))  \
    X(log,              nvrtcGetProgramLog,          hiprtcGetProgramLog,             (void *program, char *log))      \
    X(code_size,        nvrtcGetCUBINSize,           hiprtcGetCodeSize,               (void *program, size_t *bytes))  \
    X(code,             nvrtcGetCUBIN,               hiprtcGetCode,                   (void *program, char *code))

#define FFT_CALLS(X)                                                                                                   \
    X(fft_plan,         cufftPlanMany,               hipfftPlanMany,                                                   \
      (FftPlan *plan, int axes, int *size, int *in_size, int in_stride, int in_distance, int *out_size,                \
       int out_stride, int out_distance, int type, int batch))                                                         \
    X(fft_destroy,      cufftDestroy,                hipfftDestroy,                   (FftPlan plan))                  \
    X(fft_set_stream,   cufftSetStream,              hipfftSetStream,                 (FftPlan plan, void *stream))    \
    X(fft_from_real,    cufftExecR2C,                hipfftExecR2C,                   (FftPlan plan, void *in, void *out)) \
    X(fft_to_real,      cufftExecC2R,                hipfftExecC2R,                   (FftPlan plan, void *in, void *out)) \
    X(fft_complex,      cufftExecC2C,                hipfftExecC2C,                   (FftPlan plan, void *in, void *out, int direction))

// The constants that have the same value in both.
#define DRIVER_CONSTANTS(X)                                                                                            \
    X(GPU_OUT_OF_MEMORY,     CUDA_ERROR_OUT_OF_MEMORY,            hipErrorOutOfMemory,             2)                  \
    X(GPU_NO_DEVICE,         CUDA_ERROR_NO_DEVICE,                hipErrorNoDevice,                100)                \
    X(GPU_NOT_READY,         CUDA_ERROR_NOT_READY,                hipErrorNotReady,                600)                \
    X(GPU_OWN_STREAM,        CU_STREAM_NON_BLOCKING,              hipStreamNonBlocking,            1)                  \
    X(GPU_UNTIMED_EVENT,     CU_EVENT_DISABLE_TIMING,             hipEventDisableTiming,           2)                  \
    X(GPU_CAPTURE_BY_THREAD, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, hipStreamCaptureModeThreadLocal, 1)                  \
    X(GPU_ENABLE_PEER,       CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS,  hipIpcMemLazyEnablePeerAccess,   1)                  \
    X(GPU_WAIT_UNTIL_EQUAL,  CU_STREAM_WAIT_VALUE_EQ,             hipStreamWaitValueEq,            1)

#define FFT_CONSTANTS(X)                                                                                               \
    X(GPU_FFT_OUT_OF_MEMORY, CUFFT_ALLOC_FAILED,                  HIPFFT_ALLOC_FAILED,             2)                  \
    X(GPU_FFT_COMPLEX,       CUFFT_C2C,                           HIPFFT_C2C,                      0x29)               \
    X(GPU_FFT_FROM_REAL,     CUFFT_R2C,                           HIPFFT_R2C,                      0x2a)               \
    X(GPU_FFT_TO_REAL,       CUFFT_C2R,                           HIPFFT_C2R,                      0x2c)               \
    X(GPU_FFT_FORWARD,       CUFFT_FORWARD,                       HIPFFT_FORWARD,                  -1)                 \
    X(GPU_FFT_BACKWARD,      CUFFT_INVERSE,                       HIPFFT_BACKWARD,                 1)
// clang-format on

#define GPU_CONSTANT(ours, cuda, hip, value) ours = (value),
enum { DRIVER_CONSTANTS(GPU_CONSTANT) FFT_CONSTANTS(GPU_CONSTANT) };

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GPU_ENTRY(ours, cuda, hip, parameters) \
    struct {                                   \
        int(*call) parameters;                 \
        const char *name; /* the vendor's */   \
    } ours;
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    DRIVER_CALLS(GPU_ENTRY)
    COMPILER_CALLS(GPU_ENTRY)
    FFT_CALLS(GPU_ENTRY)
} GpuApi;

typedef struct {
    const char *name;
    void *pointer;       // the pointer to a function that is to be set
    const char **naming; // where to note the name, or NULL
} Symbol;

// Opens STEM.so.VERSION, or returns NULL.
void *library_open(const char *stem, int version);

// Opens it and looks up a list of symbols that ends with an empty one, or says what is missing. `what`
// names the library to the user. It stays loaded.
bool library_load(const char *what, const char *stem, int version, const Symbol *symbols, Error *error);
