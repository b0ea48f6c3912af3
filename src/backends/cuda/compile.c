#include "backends/cuda/compile.h"

#include <stdio.h>
#include <string.h>

#include "backends/cache.h"
#include "backends/cuda/libraries.h"
#include "core/memory.h"

// The text of the entry point. The kernel's own function keeps its name inside a namespace.
static char *entry_source(const KernelCode *code, const int *flavour)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        error_abort("out of host memory");
    const int block_teams = kernel_block_teams(code);

    fprintf(out, "#include \"backends/cuda/dialect.h\"\nnamespace body {\n#include \"%s\"\n}\n", code->file);
    static const char same_size[] = "static_assert(sizeof(body::%s) == %zu, \"the host's layout differs\");\n";
    fprintf(out, same_size, code->args_type, code->args_bytes);
    if (code->scratch_type)
        fprintf(out, same_size, code->scratch_type, code->scratch_bytes);
    fprintf(out, "extern \"C\" __global__ void __launch_bounds__(%d", block_teams * WARP);
    if (code->resident_teams > 0)
        fprintf(out, ", %d", (code->resident_teams + block_teams - 1) / block_teams);
    fprintf(out, ")\n%s(const __grid_constant__ body::%s args, const int teams)\n{\n", code->name, code->args_type);
    fprintf(out, "    const Lane lane = this_lane<%d, %zu>();\n", block_teams, code->scratch_bytes);
    fprintf(out, "    if (lane.team < teams)\n        body::%s(lane, &args", code->name);
    if (flavour) {
        fprintf(out, ", body::%s{", code->flavour_type);
        for (size_t i = 0; i < code->flavour_bytes / sizeof *flavour; i++)
            fprintf(out, "%d, ", flavour[i]);
        fprintf(out, "}");
    }
    fprintf(out, ");\n}\n");
    if (fclose(out) != 0)
        error_abort("out of host memory");
    return text;
}

static uint64_t key_of(const char *source, const char *const *options, int option_count)
{
    int version[2] = {0};
    nvidia.nvrtcVersion(&version[0], &version[1]);
    uint64_t key = cache_mix(cache_mix(0, version, sizeof version), source, strlen(source));
    for (int i = 0; i < option_count; i++)
        key = cache_mix(key, options[i], strlen(options[i]));
    for (const EmbeddedFile *file = kernel_sources; file->name; file++)
        key = cache_mix(cache_mix(key, file->name, strlen(file->name)), file->bytes, file->size);
    return key;
}

static nvrtcResult create_program(nvrtcProgram *program, const char *source)
{
    const int count = kernel_source_count();
    const char **texts = NEW(const char *, count), **names = NEW(const char *, count);
    for (int i = 0; i < count; i++) {
        texts[i] = kernel_sources[i].bytes;
        names[i] = kernel_sources[i].name;
    }
    const nvrtcResult result = nvidia.nvrtcCreateProgram(program, source, "entry.cu", count, texts, names);
    free((void *)texts);
    free((void *)names);
    return result;
}

static void *compile(const char *name, const char *source, const char *const *options, int option_count, bool ptx,
                     size_t *bytes, Error *error)
{
    nvrtcProgram program = NULL;
    char *cubin = NULL;
    nvrtcResult result = create_program(&program, source);
    if (result == NVRTC_SUCCESS)
        result = nvidia.nvrtcCompileProgram(program, option_count, options);
    if (result == NVRTC_SUCCESS)
        result = (ptx ? nvidia.nvrtcGetPTXSize : nvidia.nvrtcGetCUBINSize)(program, bytes);
    if (result == NVRTC_SUCCESS) {
        cubin = NEW(char, *bytes);
        result = (ptx ? nvidia.nvrtcGetPTX : nvidia.nvrtcGetCUBIN)(program, cubin);
    }
    if (result != NVRTC_SUCCESS) {
        size_t log_bytes = 0;
        nvidia.nvrtcGetProgramLogSize(program, &log_bytes);
        char *log = NEW(char, log_bytes + 1);
        nvidia.nvrtcGetProgramLog(program, log);
        error_set(error, STATUS_FAILED, "cannot compile kernel %s with %s: %s\n%s", name, options[0],
                  nvidia.nvrtcGetErrorString(result), log);
        free(log);
        free(cubin);
        cubin = NULL;
    }
    nvidia.nvrtcDestroyProgram(&program);
    return cubin;
}

// The newest that NVRTC knows and that is no newer than the GPU's.
static bool choose_architecture(int of_gpu, int *chosen, Error *error)
{
    int count = 0, major = 0, minor = 0;
    nvidia.nvrtcGetNumSupportedArchs(&count);
    int *known = NEW(int, count + 1); // in ascending order
    nvidia.nvrtcGetSupportedArchs(known);
    const int oldest = known[0];
    *chosen = 0;
    for (int i = 0; i < count && known[i] <= of_gpu; i++)
        *chosen = known[i];
    free(known);
    nvidia.nvrtcVersion(&major, &minor);
    return *chosen > 0 || error_set(error, STATUS_FAILED,
                                    "CUDA %d.%d has dropped this GPU's architecture, sm_%d, and starts at sm_%d; build "
                                    "Halyard with an older CUDA toolkit",
                                    major, minor, of_gpu, oldest);
}

void *cuda_compile(const KernelCode *code, const void *flavour, int architecture, size_t *bytes, Error *error)
{
    int chosen = 0;
    if (!nvidia_load_nvrtc(error) || !choose_architecture(architecture, &chosen, error))
        return NULL;
    const bool ptx = chosen != architecture;
    char target[32];
    snprintf(target, sizeof target, "-arch=%s_%d", ptx ? "compute" : "sm", chosen);
    // Not --use_fast_math, which would also cost sinf, cosf and their kin their accuracy. C++20 is the first to have
    // C's designated initialisers.
    const char *const options[] = {target,      "-std=c++20",      "-lineinfo",
                                   "-ftz=true", "-prec-div=false", "-prec-sqrt=false"};

    char *source = entry_source(code, flavour);
    const uint64_t key = key_of(source, options, LENGTH(options));
    void *cubin = cache_load(code->name, key, bytes);
    if (!cubin) {
        cubin = compile(code->name, source, options, LENGTH(options), ptx, bytes, error);
        if (cubin)
            cache_store(code->name, key, cubin, *bytes);
    }
    free(source);
    return cubin;
}
