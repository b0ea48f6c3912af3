// hipFFT by way of cuFFT, whose constants it shares. As in hipFFT, a plan is a pointer.
#include <cufft.h>
#include <stdlib.h>

int hipfftPlanMany(cufftHandle **plan, int axes, int *size, int *in_size, int in_stride, int in_distance, int *out_size,
                   int out_stride, int out_distance, cufftType type, int batch)
{
    *plan = malloc(sizeof **plan);
    const cufftResult result = cufftPlanMany(*plan, axes, size, in_size, in_stride, in_distance, out_size, out_stride,
                                             out_distance, type, batch);
    if (result != CUFFT_SUCCESS)
        free(*plan);
    return result;
}

int hipfftDestroy(cufftHandle *plan)
{
    const cufftResult result = cufftDestroy(*plan);
    free(plan);
    return result;
}

int hipfftSetStream(const cufftHandle *plan, void *stream)
{
    return cufftSetStream(*plan, stream);
}

int hipfftExecR2C(const cufftHandle *plan, void *in, void *out)
{
    return cufftExecR2C(*plan, in, out);
}

int hipfftExecC2R(const cufftHandle *plan, void *in, void *out)
{
    return cufftExecC2R(*plan, in, out);
}

int hipfftExecC2C(const cufftHandle *plan, void *in, void *out, int direction)
{
    return cufftExecC2C(*plan, in, out, direction);
}
