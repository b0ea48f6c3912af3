#include "listed/listed.h"

#include "core/energies.h"
#include "core/memory.h"
#include "core/units.h"
#include "listed/kernels/terms.h"

struct Listed {
    Device *device;
    const Comm *comm;
    int64_t expected[LISTED_TYPES];
    bool any;
    Kernel *assign, *forces[2];
    ListedArgs args;
};

// As listed/kernels/potentials.h wants them.
static Float4 kernel_parameters(const System *system, InteractionType type, const double *value)
{
    if (type == INTERACTION_PROPER || type == INTERACTION_PERIODIC_IMPROPER) {
        const double phase = value[2] < 0 ? -value[0] : value[0], k = value[1];
        return (Float4){(float)k, (float)(k * cos(phase)), (float)(k * sin(phase)), (float)fabs(value[2])};
    }
    const double coulomb = system->settings.pair_charge_scale * COULOMB_CONSTANT / system->settings.epsilon_r;
    return (Float4){(float)value[0], (float)value[1], (float)coulomb, 0};
}

// Files every term under the kind of its first atom and its type, by a counting sort.
static void make_tables(Listed *listed, const System *system)
{
    const int keys = system->kind_count * LISTED_TYPES;
    int *start = NEW(int, keys + 2);
    TermPattern *patterns = NULL;
    Float4 *parameters = NEW(Float4, system->parameter_count);
    for (int filing = 0; filing < 2; filing++) {
        for (int n = 0; n < system->molecule_type_count * LISTED_TYPES; n++) {
            const MoleculeType *molecule = &system->molecule_types[n / LISTED_TYPES];
            const InteractionType type = (InteractionType)(n % LISTED_TYPES);
            for (int i = 0; i < molecule->interactions[type].count; i++) {
                const Interaction *term = &molecule->interactions[type].item[i];
                const int key = (molecule->first_kind + term->atom[0]) * LISTED_TYPES + (int)type;
                if (!filing) {
                    start[key + 2]++;
                    continue;
                }
                TermPattern *pattern = &patterns[start[key + 1]++];
                pattern->parameters = term->parameters;
                for (int k = 1; k < interaction_atoms(type); k++)
                    pattern->offset[k - 1] = term->atom[k] - term->atom[0];
                parameters[term->parameters] =
                    kernel_parameters(system, type, system->parameters[term->parameters].value);
            }
        }
        if (!filing) {
            for (int key = 0; key < keys; key++)
                start[key + 2] += start[key + 1];
            patterns = NEW(TermPattern, start[keys + 1]);
        }
    }
    listed->args.pattern_start = DEVICE_TABLE(listed->device, start, keys + 1);
    listed->args.patterns = DEVICE_TABLE(listed->device, patterns, start[keys]);
    listed->args.parameters = DEVICE_TABLE(listed->device, parameters, system->parameter_count);
    free(parameters);
    free(patterns);
    free(start);
}

Listed *listed_create(Device *device, const Comm *comm, const System *system)
{
    Listed *listed = NEW(Listed, 1);
    *listed = (Listed){.device = device, .comm = comm};
    for (int type = 0; type < LISTED_TYPES; type++) {
        listed->expected[type] = system_interaction_count(system, (InteractionType)type);
        listed->args.atoms_per_term[type] = interaction_atoms((InteractionType)type);
        listed->any |= listed->expected[type] > 0;
    }
    if (!listed->any)
        return listed;
    make_tables(listed, system);
    DEVICE_RESERVE(device, listed->args.found, LISTED_TYPES);
    listed->assign = device_kernel(device, &assign_terms_code, NULL, "Listed terms, groups");
    for (int energies = 0; energies < 2; energies++)
        listed->forces[energies] =
            device_kernel(device, &listed_forces_code, &(ListedFlavour){energies}, "Listed forces");
    return listed;
}

void listed_destroy(Listed *listed)
{
    free(listed);
}

// Returns whether the terms that were found had room. If not, makes it.
static bool had_room(Listed *listed)
{
    ListedArgs *args = &listed->args;
    bool fits = true;
    for (int type = 0; type < LISTED_TYPES; type++)
        fits &= args->count[type] <= args->start[type + 1] - args->start[type];
    if (fits)
        return true;
    const int team = device_info(listed->device)->team;
    for (int type = 0; type < LISTED_TYPES; type++) {
        const int room = (int)fmin((double)listed->expected[type], 1.1 * args->count[type] + 64);
        args->start[type + 1] = args->start[type] + (int_max(room, args->count[type]) + team - 1) / team * team;
    }
    DEVICE_RESERVE(listed->device, args->slots, args->start[LISTED_TYPES]);
    DEVICE_RESERVE(listed->device, args->parameter_index, args->start[LISTED_TYPES]);
    return false;
}

bool listed_assign(Listed *listed, Stream *stream, const Atoms *atoms, Error *error)
{
    if (!listed->any)
        return true;
    ListedArgs *args = &listed->args;
    args->atoms = *atoms;
    do {
        stream_fill(stream, args->found, 0, sizeof args->count);
        stream_launch(stream, listed->assign, (int64_t)atoms_slots(atoms) * LISTED_TYPES, args);
        stream_read(stream, args->count, args->found, 0, sizeof args->count);
    } while (!had_room(listed));

    double total[LISTED_TYPES];
    for (int type = 0; type < LISTED_TYPES; type++)
        total[type] = args->count[type];
    comm_sum(listed->comm, total, LISTED_TYPES);
    for (int type = 0; type < LISTED_TYPES; type++)
        if (total[type] != (double)listed->expected[type])
            return error_set(error, STATUS_FAILED,
                             "the domains hold %.0f of the %lld '%s' terms, so one is longer than the pair-list radius",
                             total[type], (long long)listed->expected[type], term_name((Term)type));
    return true;
}

void listed_queue_forces(const Listed *listed, Stream *stream, bool energies)
{
    if (listed->any)
        stream_launch(stream, listed->forces[energies], listed->args.start[LISTED_TYPES], &listed->args);
}
