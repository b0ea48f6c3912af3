// OpenCL's devices, numbered across all platforms. They are the usable GPUs or, on a node with none, the other usable
// devices, so that ranks which share them out all get the same kind.
#pragma once

#include "backends/opencl/loader.h"
#include "backends/opencl/source.h"

int opencl_device_count(Error *why);
cl_device_id opencl_device(int index);
DeviceInfo opencl_device_info(int index, int threads);

// The best that the device has, or barriers if HALYARD_OPENCL_BARRIERS is set.
Dialect opencl_dialect(cl_device_id device);
