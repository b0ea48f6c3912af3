// OpenCL's ICD loader. It is loaded at run time, so that the program starts on a node that lacks it. Call through the
// table, as in icd.clFinish(...).
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "backends/backend.h"

// clang-format off
#define ICD_FUNCTIONS(X)                                                                                     \
    X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) X(clReleaseContext)          \
    X(clCreateCommandQueue) X(clReleaseCommandQueue) X(clFlush) X(clFinish)                                  \
    X(clCreateBuffer) X(clCreateSubBuffer) X(clReleaseMemObject) X(clEnqueueMapBuffer)                       \
    X(clEnqueueUnmapMemObject)                                                                               \
    X(clEnqueueFillBuffer) X(clEnqueueCopyBuffer) X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer)             \
    X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList)                                           \
    X(clGetEventInfo) X(clGetEventProfilingInfo) X(clReleaseEvent)                                           \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clReleaseProgram)          \
    X(clGetProgramInfo) X(clGetProgramBuildInfo)                                                             \
    X(clCreateKernel) X(clReleaseKernel) X(clSetKernelArg) X(clEnqueueNDRangeKernel)
// clang-format on

#define ICD_MEMBER(name) __typeof__(name) *(name);
typedef struct {
    ICD_FUNCTIONS(ICD_MEMBER)
} Icd;

extern Icd icd;

// Fills the table, or says what is missing. The library stays loaded.
bool icd_load(Error *error);

// Fails the device unless `result` is CL_SUCCESS. A fault in a kernel is reported by whichever call comes next.
bool icd_check(Context *context, const char *call, cl_int result);
#define CALL(context, function, ...) icd_check(context, #function, icd.function(__VA_ARGS__))
