#include "app/environment.h"

#include <stdlib.h>

enum { ANALYTICAL, TABULATED, TWIN_CUTOFF, VARIABLES, SPELLINGS = 3 };

// The first spelling is the present one.
#define SPELL(suffix) "GMX_GPU_NB_" suffix, "GMX_CUDA_NB_" suffix, "GMX_OCL_NB_" suffix
static const char *const names[VARIABLES][SPELLINGS] = {
    {SPELL("ANA_EWALD")}, {SPELL("TAB_EWALD")}, {SPELL("EWALD_TWINCUT")}};

static bool is_set(int variable)
{
    return getenv(names[variable][0]) || getenv(names[variable][1]) || getenv(names[variable][2]);
}

static json_t *those_set_before(int end)
{
    json_t *list = json_array();
    for (int v = 0; v < end; v++)
        for (int s = 0; s < SPELLINGS; s++)
            if (getenv(names[v][s]))
                json_array_append_new(list, json_string(names[v][s]));
    return list;
}

json_t *environment_variables(void)
{
    return those_set_before(VARIABLES);
}

bool environment_choose_kernels(KernelChoices *kernels, Error *error)
{
    const bool analytical = is_set(ANALYTICAL) || kernels->ewald == EWALD_ANALYTICAL;
    const bool tabulated = is_set(TABULATED) || kernels->ewald == EWALD_TABULATED;
    if (analytical && tabulated) {
        json_t *set = value_list(those_set_before(TWIN_CUTOFF), ", ");
        error_set(error, STATUS_BAD_INPUT, "%s%s ask for both the analytical and the tabulated Ewald kernel",
                  json_string_value(set), kernels->ewald == EWALD_AUTO ? "" : " and -ewald");
        json_decref(set);
        return false;
    }
    kernels->ewald = analytical ? EWALD_ANALYTICAL : tabulated ? EWALD_TABULATED : EWALD_AUTO;
    kernels->twin_cutoff |= is_set(TWIN_CUTOFF);
    return true;
}

bool environment_print_notes(FILE *file)
{
    bool any = false;
    for (int v = 0; v < VARIABLES; v++)
        for (int s = 1; s < SPELLINGS; s++)
            if (getenv(names[v][s]))
                any |= fprintf(file, "Note: %s is deprecated; use %s.\n", names[v][s], names[v][0]) > 0;
    return any;
}
