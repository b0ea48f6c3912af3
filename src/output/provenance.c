#include "output/provenance.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "comm/comm.h"
#include "core/memory.h"

#if defined(__GNUC__) && !defined(__clang__)
#define COMPILER "GCC " __VERSION__
#else
#define COMPILER __VERSION__
#endif

void provenance_print_source(FILE *file)
{
    fprintf(file, "Source: SHA-256 %s%s%s\n", build_source, *build_commit ? ", commit " : "", build_commit);
}

json_t *provenance_run_id(void)
{
    uint64_t bits[2];
    if (getentropy(bits, sizeof bits) != 0)
        error_abort("cannot draw an id for the run: %s", strerror(errno));
    return value_format("%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

// The file behind a library's link has the full version in its name, as libcuda.so.550.54.15 has.
static int add_library(struct dl_phdr_info *library, size_t size, void *names)
{
    static const char *const stems[] = {
        "libc.",       "libm.",     "libgomp",   "libomp",    "libiomp",       "libmpi",   "libucp",
        "libfabric",   "libhwloc",  "libfftw",   "libmkl",    "libcuda",       "libcufft", "libnvrtc",
        "libOpenCL",   "libpocl",   "libamdocl", "libigdrcl", "libnvidia",     "libsycl",  "libze",
        "libamdhip64", "libhiprtc", "libhipfft", "librocfft", "libhsa-runtime"};
    (void)size;
    char path[PATH_MAX];
    for (int n = 0; n < LENGTH(stems); n++)
        if (strncmp(basename(library->dlpi_name), stems[n], strlen(stems[n])) == 0 &&
            realpath(library->dlpi_name, path))
            json_array_append_new(names, value_text(basename(path)));
    return 0;
}

json_t *provenance_software(void)
{
    struct utsname system = {0};
    uname(&system);
    json_t *libraries = json_array();
    dl_iterate_phdr(add_library, libraries);
    return json_pack("{ss so ss ss so so so so}", "version", HALYARD_VERSION, "commit", value_text_if_any(build_commit),
                     "source_sha256", build_source, "compiler", COMPILER, "compiler_flags", value_text(build_flags),
                     "mpi_library", value_text(comm_library()), "libraries", libraries, "kernel",
                     value_format("%s %s %s", system.sysname, system.release, system.machine));
}

const char *provenance_variable_name(int index)
{
    // clang-format off
    static const char *const names[] = {
        "LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH", "GLIBC_TUNABLES",
        "OMP_NUM_THREADS", "OMP_PLACES", "OMP_PROC_BIND", "OMP_WAIT_POLICY", "OMP_DYNAMIC", "OMP_THREAD_LIMIT",
        "GOMP_CPU_AFFINITY", "GOMP_SPINCOUNT", "KMP_AFFINITY", "KMP_BLOCKTIME",
        "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_LAUNCH_BLOCKING",
        "CUDA_MPS_PIPE_DIRECTORY", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
        "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
        "GPU_MAX_HW_QUEUES", "HIP_LAUNCH_BLOCKING", "HSA_ENABLE_SDMA", "HSA_XNACK", "HSA_OVERRIDE_GFX_VERSION",
        "ZE_AFFINITY_MASK", "ZE_FLAT_DEVICE_HIERARCHY", "ONEAPI_DEVICE_SELECTOR",
        "OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_mpi_yield_when_idle", "MPICH_GPU_SUPPORT_ENABLED",
        "I_MPI_FABRICS", "I_MPI_OFFLOAD", "UCX_TLS", "UCX_NET_DEVICES", "UCX_RNDV_THRESH", "FI_PROVIDER",
        "GMX_FORCE_GPU_AWARE_MPI", "GMX_DISABLE_DIRECT_GPU_COMM", "GMX_DISABLE_GPU_DETECTION", "GMX_GPU_ID", "GMX_GPUTASKS",
        "HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HALYARD_OPENCL_BARRIERS", "HALYARD_SUB_GROUP_SIZE",
        "GMX_GPU_NB_ANA_EWALD", "GMX_GPU_NB_TAB_EWALD", "GMX_GPU_NB_EWALD_TWINCUT",
        "GMX_CUDA_NB_ANA_EWALD", "GMX_CUDA_NB_TAB_EWALD", "GMX_CUDA_NB_EWALD_TWINCUT",
        "GMX_OCL_NB_ANA_EWALD", "GMX_OCL_NB_TAB_EWALD", "GMX_OCL_NB_EWALD_TWINCUT"};
    // clang-format on
    return index < LENGTH(names) ? names[index] : NULL;
}

json_t *provenance_variables(void)
{
    json_t *variables = json_object();
    for (int n = 0; provenance_variable_name(n); n++) {
        const char *name = provenance_variable_name(n), *value = getenv(name);
        if (value)
            json_object_set_new(variables, name, value_text(value));
    }
    return variables;
}
