// GROMACS's environment variables for the form of the pair kernel.
#include "app/options.h"

#include <stdarg.h>
#include <string.h>

#include "core/memory.h"

// The first is the present spelling.
static const char *const prefixes[] = {"GMX_GPU_NB_", "GMX_CUDA_NB_", "GMX_OCL_NB_"};

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size, const char *format, ...)
{
    const size_t used = strlen(text);
    va_list values;
    va_start(values, format);
    vsnprintf(text + used, size - used, format, values);
    va_end(values);
}

// Whether the variable is set in any spelling, to any value.
static bool is_set(Options *options, const char *suffix)
{
    bool set = false;
    for (int p = 0; p < LENGTH(prefixes); p++) {
        char name[32];
        snprintf(name, sizeof name, "%s%s", prefixes[p], suffix);
        if (!getenv(name))
            continue;
        set = true;
        append(options->variables, sizeof options->variables, "%s%s", *options->variables ? ", " : "", name);
        if (p > 0)
            append(options->notes, sizeof options->notes, "Note: %s is deprecated; use %s%s.\n", name, prefixes[0],
                   suffix);
    }
    return set;
}

bool options_read_environment(Options *options, Error *error)
{
    KernelChoices *kernels = &options->run.kernels;
    const bool analytical = is_set(options, "ANA_EWALD") || kernels->ewald == EWALD_ANALYTICAL;
    const bool tabulated = is_set(options, "TAB_EWALD") || kernels->ewald == EWALD_TABULATED;
    if (analytical && tabulated)
        return error_set(error, STATUS_BAD_INPUT, "%s%s ask for both the analytical and the tabulated Ewald kernel",
                         options->variables, kernels->ewald == EWALD_AUTO ? "" : " and -ewald");
    kernels->ewald = analytical ? EWALD_ANALYTICAL : tabulated ? EWALD_TABULATED : EWALD_AUTO;
    kernels->twin_cutoff |= is_set(options, "EWALD_TWINCUT");
    return true;
}
