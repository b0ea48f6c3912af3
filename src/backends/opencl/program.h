// From OpenCL C to a built program, through the disk cache.
#pragma once

#include "backends/opencl/loader.h"

// Returns NULL on failure, and `error` then has the compiler's messages.
cl_program opencl_program(cl_context context, cl_device_id device, const char *name, const char *text,
                          const char *options, Error *error);
