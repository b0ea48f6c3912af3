#include "listed/listed.h"

#include "backends/cpu/simd_sets.h"
#include "core/energies.h"
#include "core/memory.h"
#include "listed/kernels/terms.h"
#include "listed/simd/args.h"
#include "listed/tables.h"

struct Listed {
    Device *device;
    const Comm *comm;
    int64_t expected[LISTED_TYPES]; // items, in the whole system
    Kernel *assign, *forces[2];
    BatchedListedArgs args;
};

Listed *listed_create(Device *device, const Comm *comm, const System *system)
{
    Listed *listed = NEW(Listed, 1);
    *listed = (Listed){.device = device, .comm = comm};
    listed_tables_create(device, system, &listed->args.listed, listed->expected);
    int types = 0;
    for (int n = 0; n < listed->args.listed.present_count; n++)
        types |= 1 << listed->args.listed.present[n];
    if (!types)
        return listed;
    DEVICE_RESERVE(device, listed->args.listed.found, LISTED_TYPES);
    listed->assign = device_kernel(device, BEST_CODE(device, assign_items), NULL, "Listed terms, groups");
    for (int energies = 0; energies < 2; energies++)
        listed->forces[energies] =
            device_kernel(device, BEST_CODE(device, listed_forces), &(ListedFlavour){energies, types}, "Listed forces");
    return listed;
}

void listed_destroy(Listed *listed)
{
    free(listed);
}

// Returns whether the items that were found had room. If not, makes it.
static bool had_room(Listed *listed)
{
    ListedArgs *args = &listed->args.listed;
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
    if (listed->expected[INTERACTION_CMAP] > 0)
        DEVICE_RESERVE(listed->device, args->fifth_slot,
                       args->start[INTERACTION_CMAP + 1] - args->start[INTERACTION_CMAP]);
    return false;
}

// Returns whether they had room.
static bool find_items(Listed *listed, Stream *stream)
{
    ListedArgs *args = &listed->args.listed;
    const bool batched = simd_suits(listed->device);
    const int team = device_info(listed->device)->team, teams = (atoms_slots(&args->atoms) + team - 1) / team;
    bool fits = true;
    stream_fill(stream, args->found, 0, sizeof args->count);
    if (batched)
        fits = batches_make(&listed->args.batches, listed->device, stream, listed->assign, &listed->args);
    else
        stream_launch_teams(stream, listed->assign, teams * args->present_count, args);
    stream_read(stream, args->count, args->found, 0, sizeof args->count);
    return batched ? fits : had_room(listed);
}

bool listed_assign(Listed *listed, Stream *stream, const Atoms *atoms, Error *error)
{
    ListedArgs *args = &listed->args.listed;
    if (args->present_count == 0)
        return true;
    args->atoms = *atoms;
    while (!find_items(listed, stream))
        continue;

    double total[LISTED_TYPES];
    for (int type = 0; type < LISTED_TYPES; type++)
        total[type] = args->count[type];
    comm_sum(listed->comm, total, LISTED_TYPES);
    for (int type = 0; type < LISTED_TYPES; type++)
        if (total[type] != (double)listed->expected[type])
            return error_set(error, STATUS_FAILED,
                             "the domains hold %.0f of the %lld '%s' terms, so one has grown longer than any halo can "
                             "hold; use fewer ranks",
                             total[type], (long long)listed->expected[type], term_name((Term)energy_term(type)));
    return true;
}

void listed_queue_forces(const Listed *listed, Stream *stream, bool energies)
{
    const BatchedListedArgs *args = &listed->args;
    const int lanes = simd_suits(listed->device) ? args->batches.count : args->listed.start[LISTED_TYPES];
    stream_launch(stream, listed->forces[energies], lanes, args);
}
