// Holds the calls, structures and constants that Halyard declares for CUDA and HIP against a vendor's own headers. The
// test is that this file compiles, with HALYARD_CHECK_CUDA or without. It is C++ in order to take prototypes apart.
#include <cstddef>
#include <type_traits>

#define _Noreturn
extern "C" {
#include "backends/hip/hip.h"
}

template <typename Type, typename = void> constexpr size_t size_if_known = 0;
template <typename Type> constexpr size_t size_if_known<Type, std::enable_if_t<(sizeof(Type) > 0)>> = sizeof(Type);

template <typename Type> constexpr bool is_whole = std::is_scalar_v<Type> && !std::is_floating_point_v<Type>;

// Whether the two are passed alike, and likewise what they point to. An FftPlan has room for any narrower handle.
template <typename Ours, typename Theirs, bool in_fft> constexpr bool alike()
{
    if constexpr (in_fft && std::is_same_v<Ours, FftPlan>)
        return is_whole<Theirs> && sizeof(Theirs) <= sizeof(Ours);
    else if constexpr (size_if_known<Ours> == 0 || size_if_known<Theirs> == 0)
        return size_if_known<Ours> == 0;
    else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
        return alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>, in_fft>();
    else
        return sizeof(Ours) == sizeof(Theirs) && is_whole<Ours> == is_whole<Theirs>;
}

template <bool in_fft, typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool calls_alike(OurResult (*)(Ours...), TheirResult (*)(Theirs...))
{
    if constexpr (sizeof...(Ours) != sizeof...(Theirs))
        return false;
    else
        return alike<OurResult, TheirResult, false>() && (alike<Ours, Theirs, in_fft>() && ...);
}

#define ALIKE(in_fft, Ours, Theirs) calls_alike<in_fft>((Ours) nullptr, (Theirs) nullptr)

static_assert(ALIKE(false, int (*)(void **), unsigned (*)(unsigned long long *)));
static_assert(!ALIKE(false, int (*)(int), int (*)(int, int)) && !ALIKE(false, int (*)(int), int (*)(size_t)));
static_assert(!ALIKE(false, int (*)(int *), int (*)(size_t *)) && !ALIKE(false, int (*)(int *), int (*)(float *)));

#ifdef HALYARD_CHECK_CUDA
#include <cuda.h>
#include <cufft.h>
#include <nvrtc.h>
#define THEIRS(cuda, hip) cuda
#define HAS_FFT 1
static_assert(sizeof(CUuuid) == sizeof DeviceInfo().uuid);
#else
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <hip/hiprtc.h>
#define THEIRS(cuda, hip) hip
#define HAS_FFT __has_include(<hipfft/hipfft.h>)
#if HAS_FFT
#include <hipfft/hipfft.h>
#endif

#if HIP_VERSION_MAJOR >= 6
static_assert(offsetof(HipProperties, architecture) == offsetof(hipDeviceProp_tR0600, gcnArchName));
static_assert(sizeof HipProperties().architecture == sizeof hipDeviceProp_tR0600().gcnArchName);
#else // whose headers have all else as it is now
#undef hipIpcMemLazyEnablePeerAccess
#define hipIpcMemLazyEnablePeerAccess 1
hipError_t hipGetDevicePropertiesR0600(HipProperties *properties, int device);
#endif
static_assert(sizeof(hipUUID) == sizeof DeviceInfo().uuid);

#define CHECK_OWN_CALL(result, name, parameters) \
    static_assert(ALIKE(false, result(*) parameters, decltype(&name)), #name);
#define CHECK_OWN_CONSTANT(ours, theirs, value) static_assert((int)ours == (int)theirs, #ours);
HIP_DRIVER_CALLS(CHECK_OWN_CALL)
HIP_COMPILER_CALLS(CHECK_OWN_CALL)
HIP_CONSTANTS(CHECK_OWN_CONSTANT)
#endif

#define CHECK_CALL(ours, cuda, hip, parameters) \
    static_assert(ALIKE(false, int(*) parameters, decltype(&THEIRS(cuda, hip))), #ours);
#define CHECK_FFT_CALL(ours, cuda, hip, parameters) \
    static_assert(ALIKE(true, int(*) parameters, decltype(&THEIRS(cuda, hip))), #ours);
#define CHECK_CONSTANT(ours, cuda, hip, value) static_assert((int)ours == (int)THEIRS(cuda, hip), #ours);
DRIVER_CALLS(CHECK_CALL)
COMPILER_CALLS(CHECK_CALL)
DRIVER_CONSTANTS(CHECK_CONSTANT)
#if HAS_FFT
FFT_CALLS(CHECK_FFT_CALL)
FFT_CONSTANTS(CHECK_CONSTANT)
#endif
