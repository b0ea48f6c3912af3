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

// VkFFT cannot plan an axis of length 1, even one that it is to leave out. So the slow axes that a real transform
// leaves out become batches, and columns lose their fast axes of that length. Its axes begin with the fastest.
static void set_axes(VkFFTConfiguration *configuration, FftKind kind, const int size[3])
{
    const int transformed = kind == FFT_LINES ? 1 : kind == FFT_PLANES ? 2 : 3;
    configuration->numberBatches = 1;
    for (int d = 2; d >= 0; d--)
        if (2 - d >= transformed) {
            configuration->numberBatches *= (uint64_t)size[d];
        } else if (size[d] > 1) {
            configuration->omitDimension[configuration->FFTdim] = kind == FFT_COLUMNS && d > 0;
            configuration->size[configuration->FFTdim++] = (uint64_t)size[d];
        }
    uint64_t points = configuration->size[0], waves = kind == FFT_COLUMNS ? points : points / 2 + 1;
    for (uint64_t axis = 0; axis < 3; axis++) {
        const uint64_t length = axis > 0 && axis < configuration->FFTdim ? configuration->size[axis] : 1;
        configuration->inputBufferStride[axis] = points *= length;
        configuration->bufferStride[axis] = waves *= length;
    }
}

OpenclFft *opencl_fft_create(Context *context, cl_context owner, cl_device_id device, FftKind kind, const int size[3])
{
    const bool real = kind != FFT_COLUMNS;
    const uint64_t x = (uint64_t)size[0], y = (uint64_t)size[1], z = (uint64_t)size[2], waves = real ? z / 2 + 1 : z;
    OpenclFft *fft = NEW(OpenclFft, 1);
    fft->owner = owner;
    fft->device = device;
    fft->grid_bytes = x * y * z * sizeof(float);
    fft->spectrum_bytes = x * y * waves * 2 * sizeof(float);
    VkFFTConfiguration configuration = {
        .context = &fft->owner,
        .device = &fft->device,
        .performR2C = real,
        .useLUT = true, // a GPU's fast sine would cost a digit
        .isInputFormatted = real,
        .inverseReturnToInputBuffer = real,
        .inputBuffer = &fft->grid,
        .inputBufferSize = &fft->grid_bytes,
        .buffer = &fft->spectrum,
        .bufferSize = &fft->spectrum_bytes,
    };
    set_axes(&configuration, kind, size);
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
