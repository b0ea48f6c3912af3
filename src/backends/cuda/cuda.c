// NVIDIA's GPUs, through the driver API. Opening a device makes its primary context current, which cuFFT then shares,
// so a process works on one GPU at a time.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "backends/backend.h"
#include "backends/cuda/compile.h"
#include "backends/cuda/libraries.h"
#include "core/memory.h"

typedef struct {
    CUdevice device;
    int architecture;
} Gpu;

typedef struct {
    CUmodule module;
    CUfunction function;
    const char *name;
    int block_teams;
} GpuKernel;

typedef struct {
    cufftHandle forward, backward;
    bool real;
} GpuFft;

static const char *describe(CUresult result)
{
    const char *text = NULL;
    return nvidia.cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "unknown error";
}

// A fault in a kernel is reported by whichever call comes next.
static bool check(Context *context, const char *call, CUresult result)
{
    if (result != CUDA_SUCCESS)
        context_fail(context, "CUDA error %d in %s: %s", (int)result, call, describe(result));
    return result == CUDA_SUCCESS;
}

static bool check_fft(Context *context, const char *call, cufftResult result)
{
    if (result != CUFFT_SUCCESS)
        context_fail(context, "cuFFT error %d in %s%s", (int)result, call,
                     result == CUFFT_ALLOC_FAILED ? ": out of memory" : "");
    return result == CUFFT_SUCCESS;
}

#define CALL(context, function, ...) check(context, #function, nvidia.function(__VA_ARGS__))
#define CALL_FFT(context, function, ...) check_fft(context, #function, nvidia.function(__VA_ARGS__))

// ---- Devices ----

static int cuda_device_count(Error *why)
{
    if (!nvidia_load_driver(why))
        return 0;
    int count = 0, version = 0;
    CUresult result = nvidia.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = nvidia.cuDriverGetVersion(&version);
    if (result == CUDA_SUCCESS)
        result = nvidia.cuDeviceGetCount(&count);
    if (result == CUDA_SUCCESS && count == 0)
        result = CUDA_ERROR_NO_DEVICE;

    if (result != CUDA_SUCCESS)
        error_set(why, STATUS_BAD_INPUT, "NVIDIA's driver offers no GPU (CUDA error %d: %s)", (int)result,
                  describe(result));
    else if (version / 1000 < CUDA_VERSION / 1000)
        error_set(why, STATUS_BAD_INPUT, "NVIDIA's driver is for CUDA %d, and this build needs CUDA %d", version / 1000,
                  CUDA_VERSION / 1000);
    else if (nvidia_load_nvrtc(why) && nvidia_load_cufft(why))
        return count;
    return 0;
}

// A device that cannot answer these will not open either, and says why then.
static DeviceInfo cuda_device_info(int index, int threads)
{
    (void)threads;
    DeviceInfo info = {.gpu = true, .team = WARP};
    CUdevice device = 0;
    nvidia.cuDeviceGet(&device, index);
    nvidia.cuDeviceGetName(info.name, sizeof info.name, device);
    nvidia.cuDeviceGetAttribute(&info.processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    nvidia.cuDeviceTotalMem(&info.memory, device);
    int major = 0;
    nvidia.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    info.vector_atomics = major >= 9;
    int mps = 0;
    nvidia.cuDeviceGetAttribute(&mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device);
    info.mps = mps;
    int version = 0;
    nvidia.cuDriverGetVersion(&version);
    snprintf(info.driver, sizeof info.driver, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    nvidia.cuDeviceGetPCIBusId(info.pci, sizeof info.pci, device);
    for (char *digit = info.pci; *digit; digit++)
        *digit = (char)tolower(*digit);
    CUuuid uuid = {0};
    nvidia.cuDeviceGetUuid_v2(&uuid, device); // the first version gives a MIG slice its card's
    memcpy(info.uuid, uuid.bytes, sizeof info.uuid);
    return info;
}

static void cuda_open(Context *context, int index, int threads)
{
    (void)threads;
    CUdevice device = 0;
    CUcontext primary = NULL;
    int major = 0, minor = 0;
    if (!CALL(context, cuDeviceGet, &device, index) ||
        !CALL(context, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) ||
        !CALL(context, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device) ||
        !CALL(context, cuDevicePrimaryCtxRetain, &primary, device))
        return;
    if (!CALL(context, cuCtxSetCurrent, primary)) {
        nvidia.cuDevicePrimaryCtxRelease(device);
        return;
    }
    Gpu *gpu = NEW(Gpu, 1);
    *gpu = (Gpu){device, 10 * major + minor};
    context->state = gpu;
}

static void cuda_close(Context *context)
{
    nvidia.cuDevicePrimaryCtxRelease(((Gpu *)context->state)->device);
    free(context->state);
}

// ---- Objects ----

static void *cuda_create_memory(Context *context, ObjectKind kind, size_t bytes)
{
    void *pinned = NULL;
    CUdeviceptr buffer = 0;
    const CUresult result =
        kind == OBJECT_PINNED ? nvidia.cuMemHostAlloc(&pinned, bytes, 0) : nvidia.cuMemAlloc(&buffer, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY || !check(context, "an allocation", result))
        return NULL;
    return kind == OBJECT_PINNED ? pinned : (void *)buffer; // NOLINT(performance-no-int-to-ptr)
}

static void *cuda_pin(Context *context, void *host, size_t bytes)
{
    (void)context;
    return nvidia.cuMemHostRegister(host, bytes, 0) == CUDA_SUCCESS ? host : NULL;
}

static void cuda_unpin(Context *context, void *host, void *handle)
{
    (void)handle;
    CALL(context, cuMemHostUnregister, host);
}

static void *cuda_create_stream(Context *context, const char *name, bool urgent)
{
    (void)name;
    int least = 0, greatest = 0;
    CUstream stream = NULL;
    const bool made =
        CALL(context, cuCtxGetStreamPriorityRange, &least, &greatest) &&
        CALL(context, cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, urgent ? greatest : least);
    return made ? stream : NULL;
}

static void *cuda_create_event(Context *context, const char *name, bool timed)
{
    (void)name;
    CUevent event = NULL;
    return CALL(context, cuEventCreate, &event, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING) ? event : NULL;
}

static void *cuda_create_kernel(Context *context, const KernelCode *code, const void *flavour)
{
    Error error;
    size_t bytes = 0;
    void *cubin = cuda_compile(code, flavour, ((Gpu *)context->state)->architecture, &bytes, &error);
    if (!cubin) {
        context_fail(context, "%s", error.message);
        return NULL;
    }
    GpuKernel kernel = {.name = code->name, .block_teams = kernel_block_teams(code)};
    if (CALL(context, cuModuleLoadData, &kernel.module, cubin) &&
        !CALL(context, cuModuleGetFunction, &kernel.function, kernel.module, code->name))
        nvidia.cuModuleUnload(kernel.module);
    free(cubin);
    if (context->failed)
        return NULL;
    GpuKernel *handle = NEW(GpuKernel, 1);
    *handle = kernel;
    return handle;
}

static bool plan_fft(Context *context, cufftHandle *plan, FftKind kind, const int size[3], cufftType real_type)
{
    int n[3] = {size[0], size[1], size[2]};
    const int columns = size[1] * size[2];
    if (kind == FFT_COLUMNS)
        return CALL_FFT(context, cufftPlanMany, plan, 1, n, n, columns, 1, n, columns, 1, CUFFT_C2C, columns);
    const bool planes = kind == FFT_PLANES;
    return CALL_FFT(context, cufftPlanMany, plan, 3 - planes, n + planes, NULL, 1, 0, NULL, 1, 0, real_type,
                    planes ? size[0] : 1);
}

static void *cuda_create_fft(Context *context, FftKind kind, const int size[3])
{
    GpuFft fft = {.real = kind != FFT_COLUMNS};
    if (!plan_fft(context, &fft.forward, kind, size, CUFFT_R2C))
        return NULL;
    if (!plan_fft(context, &fft.backward, kind, size, CUFFT_C2R)) {
        nvidia.cufftDestroy(fft.forward);
        return NULL;
    }
    // Planning may leave work on the default stream, which ours do not wait for. A fault shows at the next call.
    nvidia.cuCtxSynchronize();
    GpuFft *handle = NEW(GpuFft, 1);
    *handle = fft;
    return handle;
}

static void cuda_destroy(Context *context, ObjectKind kind, void *handle)
{
    switch (kind) {
    case OBJECT_BUFFER:
        CALL(context, cuMemFree, (CUdeviceptr)handle);
        break;
    case OBJECT_PINNED:
        CALL(context, cuMemFreeHost, handle);
        break;
    case OBJECT_STREAM:
        CALL(context, cuStreamDestroy, handle);
        break;
    case OBJECT_EVENT:
        CALL(context, cuEventDestroy, handle);
        break;
    case OBJECT_KERNEL:
        CALL(context, cuModuleUnload, ((GpuKernel *)handle)->module);
        free(handle);
        break;
    case OBJECT_FFT:
        CALL_FFT(context, cufftDestroy, ((GpuFft *)handle)->forward);
        CALL_FFT(context, cufftDestroy, ((GpuFft *)handle)->backward);
        free(handle);
        break;
    }
}

// ---- Work ----

static void cuda_fill(Context *context, void *stream, void *buffer, unsigned char byte, size_t bytes)
{
    CALL(context, cuMemsetD8Async, (CUdeviceptr)buffer, byte, bytes, stream);
}

static void cuda_copy(Context *context, void *stream, void *to, const void *from, size_t bytes)
{
    CALL(context, cuMemcpyDtoDAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
}

static void cuda_upload(Context *context, void *stream, void *buffer, size_t offset, const void *host, size_t bytes)
{
    CALL(context, cuMemcpyHtoDAsync, (CUdeviceptr)buffer + offset, host, bytes, stream);
}

static void cuda_download(Context *context, void *stream, void *host, const void *buffer, size_t offset, size_t bytes)
{
    CALL(context, cuMemcpyDtoHAsync, host, (CUdeviceptr)buffer + offset, bytes, stream);
}

static void cuda_launch(Context *context, void *stream, void *handle, int teams, const void *args)
{
    const GpuKernel *kernel = handle;
    const unsigned blocks = (unsigned)((teams - 1) / kernel->block_teams + 1);
    const unsigned threads = (unsigned)kernel->block_teams * WARP;
    void *parameters[] = {(void *)args, &teams};
    check(context, kernel->name,
          nvidia.cuLaunchKernel(kernel->function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, NULL));
}

static void cuda_transform(Context *context, void *stream, void *handle, bool forward, void *grid, void *spectrum)
{
    const GpuFft *fft = handle;
    if (!CALL_FFT(context, cufftSetStream, forward ? fft->forward : fft->backward, stream))
        return;
    if (!fft->real)
        CALL_FFT(context, cufftExecC2C, forward ? fft->forward : fft->backward, grid, spectrum,
                 forward ? CUFFT_FORWARD : CUFFT_INVERSE);
    else if (forward)
        CALL_FFT(context, cufftExecR2C, fft->forward, grid, spectrum);
    else
        CALL_FFT(context, cufftExecC2R, fft->backward, spectrum, grid);
}

static void cuda_signal(Context *context, void *stream, void *event)
{
    CALL(context, cuEventRecord, event, stream);
}

static void cuda_await(Context *context, void *stream, void *event)
{
    CALL(context, cuStreamWaitEvent, stream, event, CU_EVENT_WAIT_DEFAULT);
}

static void cuda_wait(Context *context, void *stream)
{
    CALL(context, cuStreamSynchronize, stream);
}

static bool cuda_elapsed(Context *context, void *start, void *stop, double *seconds)
{
    float milliseconds = 0;
    const CUresult result = nvidia.cuEventElapsedTime(&milliseconds, start, stop);
    *seconds = 1e-3 * milliseconds;
    return result != CUDA_ERROR_NOT_READY && check(context, "cuEventElapsedTime", result);
}

// ---- Graphs ----

static void cuda_begin_graph(Context *context, void *stream)
{
    CALL(context, cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

static void cuda_destroy_graph(Context *context, void *graph)
{
    CALL(context, cuGraphExecDestroy, graph); // CUDA lets a launch that is under way finish first
}

// Updating an executable graph of the same shape is much quicker than making one.
static void *cuda_end_graph(Context *context, void *stream, void *old)
{
    CUgraph graph = NULL;
    CUgraphExec executable = old;
    CUgraphExecUpdateResultInfo why_not;
    if (!CALL(context, cuStreamEndCapture, stream, &graph))
        return old;
    if (old && nvidia.cuGraphExecUpdate(old, graph, &why_not) != CUDA_SUCCESS) {
        cuda_destroy_graph(context, old);
        executable = NULL;
    }
    if (!executable)
        CALL(context, cuGraphInstantiate, &executable, graph, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    CALL(context, cuGraphDestroy, graph);
    return executable;
}

static void cuda_launch_graph(Context *context, void *stream, void *graph)
{
    CALL(context, cuGraphLaunch, graph, stream);
}

static const GraphCalls cuda_graphs = {cuda_begin_graph, cuda_end_graph, cuda_launch_graph, cuda_destroy_graph};

// ---- Other processes ----

_Static_assert(sizeof(CUipcMemHandle) == sizeof(PeerHandle), "a handle must fit");

static bool cuda_export_buffer(void *buffer, PeerHandle *handle)
{
    CUipcMemHandle own;
    if (nvidia.cuIpcGetMemHandle(&own, (CUdeviceptr)buffer) != CUDA_SUCCESS)
        return false;
    memcpy(handle, &own, sizeof own);
    return true;
}

static void *cuda_open_remote(const PeerHandle *handle)
{
    CUipcMemHandle own;
    CUdeviceptr remote = 0;
    memcpy(&own, handle, sizeof own);
    const CUresult result = nvidia.cuIpcOpenMemHandle(&remote, own, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    return result == CUDA_SUCCESS ? (void *)remote : NULL; // NOLINT(performance-no-int-to-ptr)
}

static void cuda_close_remote(Context *context, void *remote)
{
    CALL(context, cuIpcCloseMemHandle, (CUdeviceptr)remote);
}

static void cuda_put(Context *context, void *stream, void *remote, size_t offset, const void *buffer, size_t from,
                     size_t bytes)
{
    CALL(context, cuMemcpyDtoDAsync, (CUdeviceptr)remote + offset, (CUdeviceptr)buffer + from, bytes, stream);
}

// By default a memory fence comes before the write.
static void cuda_raise_flag(Context *context, void *stream, void *remote, size_t offset, uint32_t value)
{
    CALL(context, cuStreamWriteValue32, stream, (CUdeviceptr)remote + offset, value, CU_STREAM_WRITE_VALUE_DEFAULT);
}

static void cuda_await_flag(Context *context, void *stream, void *buffer, size_t offset, uint32_t value)
{
    CALL(context, cuStreamWaitValue32, stream, (CUdeviceptr)buffer + offset, value, CU_STREAM_WAIT_VALUE_GEQ);
}

static const PeerCalls cuda_peer = {cuda_export_buffer, cuda_open_remote, cuda_close_remote,
                                    cuda_put,           cuda_raise_flag,  cuda_await_flag};

const Backend cuda_backend = {
    .name = "cuda",
    .device_count = cuda_device_count,
    .device_info = cuda_device_info,
    .open = cuda_open,
    .close = cuda_close,
    .create_memory = cuda_create_memory,
    .create_stream = cuda_create_stream,
    .create_event = cuda_create_event,
    .create_kernel = cuda_create_kernel,
    .create_fft = cuda_create_fft,
    .destroy = cuda_destroy,
    .fill = cuda_fill,
    .copy = cuda_copy,
    .upload = cuda_upload,
    .download = cuda_download,
    .launch = cuda_launch,
    .transform = cuda_transform,
    .signal = cuda_signal,
    .await = cuda_await,
    .wait = cuda_wait,
    .elapsed = cuda_elapsed,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .peer = &cuda_peer,
    .graphs = &cuda_graphs,
    .cuda_pointers = true,
};
