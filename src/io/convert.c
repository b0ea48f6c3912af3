#include "io/convert.h"

#include <string.h>

#include "core/memory.h"
#include "core/units.h"
#include "io/support.h"

static bool is_shifted(int modifier)
{
    return modifier == TPR_MODIFIER_SHIFT || modifier == TPR_MODIFIER_DEFAULT;
}

static Settings convert_settings(const Tpr *tpr)
{
    const TprRecord *record = &tpr->record;
    Settings settings = {
        .dt = record->dt,
        .start_time = record->tinit,
        .first_step = record->init_step,
        .steps = record->nsteps,
        .energy_interval = record->nstcalcenergy,
        .log_interval = record->nstlog,
        .motion_removal_interval = record->comm_mode == TPR_COMM_NONE ? 0 : record->nstcomm,
        .continuation = record->continuation,
        .search_interval = record->nstlist,
        .list_radius = record->rlist,
        .buffer_tolerance = record->verlet_buffer_tolerance,
        .coulomb = record->coulombtype == TPR_COULOMB_PME ? COULOMB_PME : COULOMB_REACTION_FIELD,
        .cutoff = record->rcoulomb,
        .coulomb_shift = is_shifted(record->coulomb_modifier),
        .lj_cutoff = record->rvdw,
        .lj_modifier = is_shifted(record->vdw_modifier) ? LJ_SHIFTED : LJ_TRUNCATED,
        .epsilon_r = record->epsilon_r,
        .epsilon_rf = record->coulombtype == TPR_COULOMB_RF ? record->epsilon_rf : 0,
        .pair_charge_scale = tpr->topology.fudge_qq,
        .degrees_of_freedom = record->nrdf,
        .seed = record->ld_seed,
        .lincs_order = record->lincs_order,
        .lincs_iterations = record->lincs_iter,
    };
    if (settings.coulomb == COULOMB_PME) {
        settings.ewald_tolerance = record->ewald_rtol;
        settings.mesh[0] = record->fourier_nx;
        settings.mesh[1] = record->fourier_ny;
        settings.mesh[2] = record->fourier_nz;
        settings.mesh_order = record->pme_order;
    }
    if (record->tcoupl == TPR_V_RESCALE) {
        settings.thermostat = THERMOSTAT_V_RESCALE;
        settings.thermostat_interval = record->nsttcouple;
        settings.baths[0].temperature = record->ref_t;
        settings.baths[0].time = record->tau_t;
    }
    return settings;
}

static bool wrong_parameters(Error *error)
{
    return error_set(error, STATUS_BAD_INPUT, "the file is damaged: an interaction has another type's parameters");
}

static bool convert_pair_table(const TprTopology *topology, System *system, Error *error)
{
    const int count = topology->lj_types * topology->lj_types;
    system->lj_types = topology->lj_types;
    system->lj = NEW(LennardJones, count);
    for (int n = 0; n < count; n++) {
        const TprEntry *entry = &topology->entries[n];
        if (entry->type != TPR_LJ)
            return wrong_parameters(error);
        system->lj[n] = (LennardJones){entry->stored.value[0], entry->stored.value[1]};
    }
    return true;
}

// Leaves out the values of the free-energy B state.
static Parameters convert_parameters(const TprEntry *entry)
{
    const double *value = entry->stored.value, degree = PI / 180;
    switch (support_interaction_type(entry->type)) {
    case INTERACTION_ANGLE:
        return (Parameters){{value[0] * degree, value[1]}};
    case INTERACTION_PROPER:
    case INTERACTION_PERIODIC_IMPROPER:
        return (Parameters){{value[0] * degree, value[1], value[4]}};
    case INTERACTION_CONSTRAINT:
        return (Parameters){{value[0]}};
    default:
        return (Parameters){{value[0], value[1]}};
    }
}

// `place` holds, for each entry of the file, 1 + its index in the system, or 0 while nothing uses it.
static bool convert_interactions(const TprTopology *topology, const TprMolecule *molecule, int *place, System *system,
                                 MoleculeType *type, Error *error)
{
    for (int t = 0; t < TPR_TYPES; t++) {
        const TprList *from = &molecule->lists[t];
        if (from->count == 0)
            continue;
        InteractionList *to = &type->interactions[support_interaction_type(t)];
        RESIZE(to->item, (size_t)to->count + from->count);
        const int *item = from->item;
        for (int n = 0; n < from->count; n++, item += from->stride) {
            const TprEntry *entry = &topology->entries[item[0]];
            if (support_interaction_type(entry->type) != support_interaction_type(t))
                return wrong_parameters(error);
            if (!place[item[0]]) {
                system->parameters[system->parameter_count++] = convert_parameters(entry);
                place[item[0]] = system->parameter_count;
            }
            Interaction *interaction = &to->item[to->count++];
            *interaction = (Interaction){.parameters = place[item[0]] - 1};
            memcpy(interaction->atom, item + 1, (from->stride - 1) * sizeof *item);
        }
    }
    return true;
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

// Sorts each atom's exclusions, drops repeats and the atom itself, and checks that they are mutual.
static bool convert_exclusions(TprMolecule *molecule, MoleculeType *type, Error *error)
{
    int *start = type->exclusion_start = NEW(int, type->atoms + 1);
    int *excluded = type->excluded = NEW(int, molecule->exclusion_start[type->atoms]), total = 0;
    for (int i = 0; i < type->atoms; i++) {
        int *row = molecule->excluded + molecule->exclusion_start[i];
        const int length = molecule->exclusion_start[i + 1] - molecule->exclusion_start[i];
        qsort(row, length, sizeof *row, compare_ints);
        for (int n = 0; n < length; n++)
            if (row[n] != i && (n == 0 || row[n] != row[n - 1]))
                excluded[total++] = row[n];
        start[i + 1] = total;
    }
    for (int i = 0; i < type->atoms; i++)
        for (int n = start[i]; n < start[i + 1]; n++) {
            const int j = excluded[n];
            if (!bsearch(&i, excluded + start[j], start[j + 1] - start[j], sizeof i, compare_ints))
                return error_set(error, STATUS_BAD_INPUT,
                                 "the exclusions are not symmetric: atom %d of a molecule excludes atom %d, but not "
                                 "the other way round",
                                 i + 1, j + 1);
        }
    return true;
}

static void assign_leaders(const MoleculeType *type, AtomKind *kinds)
{
    const InteractionList *constraints = &type->interactions[INTERACTION_CONSTRAINT];
    const InteractionList *settles = &type->interactions[INTERACTION_SETTLE];
    int *degree = NEW(int, type->atoms);
    for (int i = 0; i < type->atoms; i++)
        kinds[i].leader = i;
    for (int n = 0; n < constraints->count; n++) {
        degree[constraints->item[n].atom[0]]++;
        degree[constraints->item[n].atom[1]]++;
    }
    for (int n = 0; n < constraints->count; n++) {
        const int i = constraints->item[n].atom[0], j = constraints->item[n].atom[1];
        const bool first_leads = degree[i] != degree[j] ? degree[i] > degree[j] : kinds[i].mass >= kinds[j].mass;
        kinds[i].leader = kinds[j].leader = first_leads ? i : j;
    }
    for (int n = 0; n < settles->count; n++) {
        const int *atom = settles->item[n].atom;
        kinds[atom[1]].leader = kinds[atom[2]].leader = atom[0];
    }
    free(degree);
}

static bool add_molecule_type(const TprTopology *topology, TprMolecule *molecule, int *place, System *system,
                              Error *error)
{
    MoleculeType *type = &system->molecule_types[system->molecule_type_count++];
    type->atoms = molecule->atom_count;
    type->first_kind = system->kind_count;
    system->kind_count += type->atoms;
    RESIZE(system->kinds, system->kind_count);
    memcpy(system->kinds + type->first_kind, molecule->atoms, type->atoms * sizeof *system->kinds);
    if (!convert_interactions(topology, molecule, place, system, type, error))
        return false;
    assign_leaders(type, system->kinds + type->first_kind);
    return convert_exclusions(molecule, type, error);
}

static bool convert_molecules(const TprTopology *topology, System *system, Error *error)
{
    system->parameters = NEW(Parameters, topology->entry_count);
    system->molecule_types = NEW(MoleculeType, topology->molecule_count);
    int *place = NEW(int, topology->entry_count), *new_type = NEW(int, topology->molecule_count);
    bool ok = true;
    for (int m = 0; m < topology->molecule_count && ok; m++) {
        new_type[m] = system->molecule_type_count;
        ok = !topology->molecules[m].used || add_molecule_type(topology, &topology->molecules[m], place, system, error);
    }
    system->block_count = topology->block_count;
    system->blocks = NEW(MoleculeBlock, topology->block_count);
    for (int b = 0; b < topology->block_count; b++)
        system->blocks[b] = (MoleculeBlock){new_type[topology->blocks[b].type], topology->blocks[b].copies};
    free(place);
    free(new_type);
    return ok;
}

System *convert_to_system(Tpr *tpr, Error *error)
{
    System *system = NEW(System, 1);
    *system = (System){
        .settings = convert_settings(tpr),
        .periodic_molecules = tpr->record.periodic_molecules,
        .box = tpr->box,
        .tiles = {1, 1, 1},
        .tile_atoms = tpr->atom_count,
        .x = tpr->x,
        .v = tpr->v,
    };
    tpr->x = tpr->v = NULL;
    memcpy(system->title, tpr->topology.title, sizeof system->title);
    support_list_not_applied(tpr, system->not_applied, sizeof system->not_applied);
    if (convert_pair_table(&tpr->topology, system, error) && convert_molecules(&tpr->topology, system, error))
        return system;
    system_destroy(system);
    return NULL;
}
