#include "backends/opencl/fft.h"

#include "backends/opencl/program.h"
#include "core/memory.h"

// VkFFT is a header that calls OpenCL by name, so these send it through the table. Its programs come ready built from
// the disk cache, because its own way to save them takes a binary for a string.
static Error build_error;
#define clCreateProgramWithSource(context, count, texts, lengths, result) \
    build(context, app->configuration.device[0], *(texts), result)
#define clBuildProgram(...) CL_SUCCESS
#define clCreateBuffer icd.clCreateBuffer
#define clCreateCommandQueue icd.clCreateCommandQueue
#define clCreateKernel icd.clCreateKernel
#define clCreateProgramWithBinary icd.clCreateProgramWithBinary
#define clEnqueueNDRangeKernel icd.clEnqueueNDRangeKernel
#define clEnqueueWriteBuffer icd.clEnqueueWriteBuffer
#define clFinish icd.clFinish
#define clGetDeviceInfo icd.clGetDeviceInfo
#define clGetProgramBuildInfo icd.clGetProgramBuildInfo
#define clGetProgramInfo icd.clGetProgramInfo
#define clReleaseCommandQueue icd.clReleaseCommandQueue
#define clReleaseKernel icd.clReleaseKernel
#define clReleaseMemObject icd.clReleaseMemObject
#define clReleaseProgram icd.clReleaseProgram
#define clSetKernelArg icd.clSetKernelArg

static cl_program build(cl_context context, cl_device_id device, const char *text, cl_int *result)
{
    cl_program program = opencl_program(context, device, "fft", text, "-w", &build_error);
    *result = program ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
    return program;
}

#define VKFFT_BACKEND 3 // OpenCL
#include <vkFFT.h>

// VkFFT keeps pointers to all that it is given.
struct OpenclFft {
    VkFFTApplication plan;
    cl_context owner;
    cl_device_id device;
    cl_command_queue queue;
    cl_mem grid, spectrum;
    uint64_t grid_bytes, spectrum_bytes;
};

OpenclFft *opencl_fft_create(Context *context, cl_context owner, cl_device_id device, FftKind kind, const int size[3])
{
    const bool real = kind != FFT_COLUMNS;
    const uint64_t x = (uint64_t)size[0], y = (uint64_t)size[1], z = (uint64_t)size[2], waves = real ? z / 2 + 1 : z;
    OpenclFft *fft = NEW(OpenclFft, 1);
    fft->owner = owner;
    fft->device = device;
    fft->grid_bytes = x * y * z * sizeof(float);
    fft->spectrum_bytes = x * y * waves * 2 * sizeof(float);
    const VkFFTConfiguration configuration = {
        .context = &fft->owner,
        .device = &fft->device,
        .FFTdim = 3,
        .size = {z, y, x}, // the fastest first
        .omitDimension = {!real, !real || kind == FFT_LINES, real && kind != FFT_VOLUME},
        .performR2C = real,
        .useLUT = true, // a GPU's fast sine would cost a digit
        .isInputFormatted = real,
        .inverseReturnToInputBuffer = real,
        .inputBuffer = &fft->grid,
        .inputBufferSize = &fft->grid_bytes,
        .inputBufferStride = {z, y * z, x * y * z},
        .buffer = &fft->spectrum,
        .bufferSize = &fft->spectrum_bytes,
        .bufferStride = {waves, y * waves, x * y * waves},
    };
    const VkFFTResult result = initializeVkFFT(&fft->plan, configuration);
    if (result == VKFFT_SUCCESS)
        return fft;
    if (result == VKFFT_ERROR_FAILED_TO_CREATE_PROGRAM)
        context_fail(context, "%s", build_error.message);
    else
        context_fail(context, "VkFFT error %d in planning a grid of %d x %d x %d", result, size[0], size[1], size[2]);
    free(fft);
    return NULL;
}

void opencl_fft_destroy(OpenclFft *fft)
{
    deleteVkFFT(&fft->plan);
    free(fft);
}

void opencl_fft_run(Context *context, cl_command_queue queue, OpenclFft *fft, bool forward, cl_mem grid,
                    cl_mem spectrum)
{
    fft->queue = queue;
    fft->grid = grid;
    fft->spectrum = spectrum;
    const VkFFTResult result =
        VkFFTAppend(&fft->plan, forward ? -1 : 1, &(VkFFTLaunchParams){.commandQueue = &fft->queue});
    if (result != VKFFT_SUCCESS)
        context_fail(context, "VkFFT error %d in a transform", result);
}
