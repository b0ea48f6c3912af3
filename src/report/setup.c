#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "report/log.h"

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

// Quotes the word if a shell would not read it back as it is.
static void print_word(FILE *file, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    fprintf(file, " %s", quote);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", file);
        else
            fputc(*word, file);
    fputs(quote, file);
}

void log_header(FILE *file, int argc, char *const *argv)
{
    fputs("This is Halyard " HALYARD_VERSION ", a molecular dynamics mini-app. It is not GROMACS.\n\n", file);
    fputs("Command line:\n ", file);
    for (int a = 0; a < argc; a++)
        print_word(file, argv[a]);
    fputs("\n\n", file);
}

__attribute__((format(printf, 3, 4))) static void setting(FILE *file, const char *name, const char *format, ...)
{
    fprintf(file, "   %-30s = ", name);
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fputc('\n', file);
}

static void print_interactions(FILE *file, const Settings *settings)
{
    const bool mesh = settings->coulomb == COULOMB_PME;
    setting(file, "coulombtype", "%s", mesh ? "PME" : "Reaction-Field");
    setting(file, "coulomb-modifier", "%s", settings->coulomb_shift ? "Potential-shift" : "None");
    setting(file, "rcoulomb", "%g", settings->cutoff);
    setting(file, "epsilon-r", "%g", settings->epsilon_r);
    if (mesh) {
        setting(file, "fourier-nx", "%d", settings->mesh[0]);
        setting(file, "fourier-ny", "%d", settings->mesh[1]);
        setting(file, "fourier-nz", "%d", settings->mesh[2]);
        setting(file, "pme-order", "%d", settings->mesh_order);
        setting(file, "ewald-rtol", "%g", settings->ewald_tolerance);
    } else {
        setting(file, "epsilon-rf", "%g", settings->epsilon_rf);
    }
    setting(file, "vdw-modifier", "%s", settings->lj_modifier == LJ_SHIFTED ? "Potential-shift" : "None");
    setting(file, "rvdw", "%g", settings->cutoff);
}

// By their .mdp names.
static void print_settings(FILE *file, const Settings *settings)
{
    fputs("Input Parameters:\n", file);
    setting(file, "integrator", "md");
    setting(file, "tinit", "%g", settings->start_time);
    setting(file, "dt", "%g", settings->dt);
    setting(file, "nsteps", "%" PRId64, settings->steps);
    setting(file, "init-step", "%" PRId64, settings->first_step);
    setting(file, "nstcomm", "%d", settings->motion_removal_interval);
    setting(file, "nstlog", "%d", settings->log_interval);
    setting(file, "nstcalcenergy", "%d", settings->energy_interval);
    setting(file, "nstlist", "%d", settings->search_interval);
    setting(file, "verlet-buffer-tolerance", "%g", settings->buffer_tolerance);
    setting(file, "rlist", "%g", settings->list_radius);
    print_interactions(file, settings);
    setting(file, "tcoupl", "%s", settings->thermostat == THERMOSTAT_V_RESCALE ? "V-rescale" : "No");
    if (settings->thermostat != THERMOSTAT_NONE) {
        setting(file, "nsttcouple", "%d", settings->thermostat_interval);
        setting(file, "ref-t", "%g", settings->baths[0].temperature);
        setting(file, "tau-t", "%g", settings->baths[0].time);
        setting(file, "ld-seed", "%" PRId64, settings->seed);
    }
    setting(file, "continuation", "%s", settings->continuation ? "true" : "false");
    setting(file, "lincs-order", "%d", settings->lincs_order);
    setting(file, "lincs-iter", "%d", settings->lincs_iterations);
    fputc('\n', file);
}

void log_input(FILE *file, const char *name, const System *system)
{
    fprintf(file, "Input: %s\n", name);
    setting(file, "title", "%s", system->title);
    setting(file, "atoms", "%d", system_atom_count(system));
    if (system_tile_count(system) > 1)
        setting(file, "tiles", "%d x %d x %d", system->tiles[0], system->tiles[1], system->tiles[2]);
    static const char *const vector_names[3] = {"cell vector a (nm)", "cell vector b (nm)", "cell vector c (nm)"};
    for (int d = 0; d < 3; d++) {
        const double *vector = system->box.vector[d];
        setting(file, vector_names[d], "%.5f %.5f %.5f", vector[0], vector[1], vector[2]);
    }
    const double charge = system_totals(system).charge;
    setting(file, "net charge (e)", "%.4f", fabs(charge) < 5e-5 ? 0 : charge); // not -0.0000
    setting(file, "rigid waters", "%" PRId64, system_interaction_count(system, INTERACTION_SETTLE));
    setting(file, "other constraints", "%" PRId64, system_interaction_count(system, INTERACTION_CONSTRAINT));
    setting(file, "degrees of freedom", "%.10g", system->settings.degrees_of_freedom);
    fputc('\n', file);
    print_settings(file, &system->settings);
}

static void print_unused_flags(FILE *file, const char *flags)
{
    if (*flags)
        fprintf(file, "Flags not applied: %s\n", flags);
}

void log_not_applied(FILE *file, const char *flags, const System *system)
{
    print_unused_flags(file, flags);
    if (*system->not_applied)
        fprintf(file, "Input settings not applied: %s\n", system->not_applied);
    if (*flags || *system->not_applied)
        fputc('\n', file);
}

void log_places(FILE *file, const RankPlace *places, int ranks)
{
    static const char *const roles[] = {[ROLE_DOMAIN] = "domain", [ROLE_MESH] = "PME", [ROLE_IDLE] = "idle"};
    int width = (int)strlen("Host");
    for (int r = 0; r < ranks; r++)
        if ((int)strlen(places[r].host) > width)
            width = (int)strlen(places[r].host);
    fprintf(file, "   Rank  %-*s  Role    Threads  Device\n", width, "Host");
    for (int r = 0; r < ranks; r++) {
        const RankPlace *place = &places[r];
        fprintf(file, "%7d  %-*s  ", r, width, place->host);
        if (place->role == ROLE_IDLE)
            fprintf(file, "%s\n", roles[place->role]);
        else
            fprintf(file, "%-6s  %7d  %s %d: %s\n", ranks == 1 ? "all" : roles[place->role], place->threads,
                    place->backend, place->device_index, place->device);
    }
}

static void print_ranks(FILE *file, const RunPlan *plan)
{
    fprintf(file, "%d rank%s", plan->ranks, plural(plan->ranks));
    if (plan->ranks > 1)
        fprintf(file, ": %d x %d x %d domains", plan->domains[0], plan->domains[1], plan->domains[2]);
    if (plan->mesh_ranks > 0)
        fprintf(file, ", %d for PME", plan->mesh_ranks);
    if (plan->idle_ranks > 0)
        fprintf(file, ", %d idle", plan->idle_ranks);
}

static void print_notes(FILE *file, const RunPlan *plan)
{
    for (int n = 0; n < plan->note_count; n++)
        fprintf(file, "Note: %s\n", plan->notes[n]);
}

void log_plan(FILE *file, const RunPlan *plan)
{
    fputs("Plan: ", file);
    print_ranks(file, plan);
    fputc('\n', file);
    if (plan->steps < 0)
        setting(file, "steps to run", "no limit");
    else
        setting(file, "steps to run", "%" PRId64, plan->steps);
    setting(file, "pair kernel", "%s", plan->pair_flavour);
    setting(file, "outer pair list", "%.3f nm, search interval %d", plan->outer_radius, plan->search_interval);
    setting(file, "inner pair list", "%.3f nm, prune interval %d", plan->inner_radius, plan->prune_interval);
    if (plan->ranks > 1)
        setting(file, "transport", "staged");
    print_notes(file, plan);
    fputc('\n', file);
    log_places(file, plan->places, plan->ranks);
    fputc('\n', file);
}

void log_summary(FILE *file, const System *system, const RunPlan *plan, const char *unused_flags)
{
    const RankPlace *first = plan->places;
    fprintf(file, "Halyard " HALYARD_VERSION ": '%s', %d atoms, on ", system->title, system_atom_count(system));
    print_ranks(file, plan);
    fprintf(file, "\nRank 0 has %d thread%s and %s device %d: %s\n", first->threads, plural(first->threads),
            first->backend, first->device_index, first->device);
    print_notes(file, plan);
    print_unused_flags(file, unused_flags);
}
