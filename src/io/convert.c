#include "io/convert.h"

#include <string.h>

#include "core/memory.h"
#include "core/units.h"
#include "io/support.h"

static const double degree = PI / 180;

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
    const double *value = entry->stored.value;
    switch (support_interaction_type(entry->type)) {
    case INTERACTION_ANGLE:
    case INTERACTION_IMPROPER:
        return (Parameters){{value[0] * degree, value[1]}};
    case INTERACTION_UREY_BRADLEY:
        return (Parameters){{value[0] * degree, value[1], value[2], value[3]}};
    case INTERACTION_PROPER:
    case INTERACTION_PERIODIC_IMPROPER:
        return (Parameters){{value[0] * degree, value[1], value[4]}};
    case INTERACTION_RYCKAERT_BELLEMANS:
    case INTERACTION_FOURIER:
    case INTERACTION_SITE_3OUT:
    case INTERACTION_SITE_4FDN:
        return entry->stored;
    case INTERACTION_POSITION_RESTRAINT:
        return (Parameters){{value[3], value[4], value[5]}};
    case INTERACTION_CMAP:
    case INTERACTION_CONSTRAINT:
        return (Parameters){{value[0]}};
    case INTERACTION_SITE_N:
        return (Parameters){{value[1]}};
    default:
        return (Parameters){{value[0], value[1]}};
    }
}

typedef struct {
    const TprTopology *topology;
    System *system;
    int *place;  // for each entry of the file: 1 + its index in the system, or 0 while nothing uses it
    int *source; // for each molecule type of the system: the file's
    Error *error;
} Conversion;

// Returns the index in the system of an entry's parameters, or -1 if they are not those of `type`.
static int find_parameters(Conversion *conversion, InteractionType type, int entry_index)
{
    static const TprEntry none = {.type = TPR_CONNBONDS};
    const bool is_connection = type == INTERACTION_CONNECTION; // which may name any entry
    const TprEntry *entry = is_connection ? &none : &conversion->topology->entries[entry_index];
    int *place = &conversion->place[is_connection ? conversion->topology->entry_count : entry_index];
    if (support_interaction_type(entry->type) != type)
        return -1;
    if (!*place) {
        System *system = conversion->system;
        system->parameters[system->parameter_count++] = convert_parameters(entry);
        *place = system->parameter_count;
    }
    return *place - 1;
}

static bool convert_interactions(Conversion *conversion, const TprMolecule *molecule, MoleculeType *type)
{
    for (int t = 0; t < TPR_TYPES; t++) {
        const TprList *from = &molecule->lists[t];
        if (from->count == 0)
            continue;
        const InteractionType interaction_type = support_interaction_type(t);
        InteractionList *to = &type->interactions[interaction_type];
        RESIZE(to->item, (size_t)to->count + from->count);
        const int *item = from->item;
        for (int n = 0; n < from->count; n++, item += from->stride) {
            Interaction *interaction = &to->item[to->count++];
            *interaction = (Interaction){.parameters = find_parameters(conversion, interaction_type, item[0])};
            if (interaction->parameters < 0)
                return wrong_parameters(conversion->error);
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

// A constraint is part of a star if its central atom has at most four, and shares none with an atom that has more.
static void assign_leaders(const MoleculeType *type, AtomKind *kinds)
{
    const InteractionList *constraints = &type->interactions[INTERACTION_CONSTRAINT];
    const InteractionList *settles = &type->interactions[INTERACTION_SETTLE];
    int *count = NEW(int, type->atoms);
    bool *coupled = NEW(bool, type->atoms);
    for (int i = 0; i < type->atoms; i++)
        kinds[i].leader = i;
    for (int n = 0; n < constraints->count; n++) {
        count[constraints->item[n].atom[0]]++;
        count[constraints->item[n].atom[1]]++;
    }
    for (int n = 0; n < constraints->count; n++) {
        const int i = constraints->item[n].atom[0], j = constraints->item[n].atom[1];
        if (count[i] > 1 && count[j] > 1)
            coupled[i] = coupled[j] = true;
    }
    for (int n = 0; n < constraints->count; n++) {
        const int i = constraints->item[n].atom[0], j = constraints->item[n].atom[1];
        const bool first_leads = count[i] != count[j] ? count[i] > count[j] : kinds[i].mass >= kinds[j].mass;
        const int centre = first_leads ? i : j;
        if (!coupled[centre] && count[centre] <= 4)
            kinds[i].leader = kinds[j].leader = centre;
    }
    for (int n = 0; n < settles->count; n++) {
        const int *atom = settles->item[n].atom;
        kinds[atom[1]].leader = kinds[atom[2]].leader = atom[0];
    }
    free(count);
    free(coupled);
}

// Groups that the run does not use must not tell molecules apart.
static int bath_of(const Conversion *conversion, int atom)
{
    const bool used = conversion->system->settings.bath_count > 0;
    return used ? tpr_group_of(&conversion->topology->temperature_groups, atom) : 0;
}

static int motion_group_of(const Conversion *conversion, int atom)
{
    const int group = tpr_group_of(&conversion->topology->motion_groups, atom);
    return group < conversion->system->settings.motion_group_count ? group : -1;
}

// Adds the file's type `source`, with the groups of the molecule that starts at atom `first`.
static bool add_molecule_type(Conversion *conversion, int source, int first)
{
    System *system = conversion->system;
    TprMolecule *molecule = &conversion->topology->molecules[source];
    const int index = system->molecule_type_count++;
    RESIZE(system->molecule_types, index + 1);
    RESIZE(conversion->source, index + 1);
    conversion->source[index] = source;
    MoleculeType *type = &system->molecule_types[index];
    *type = (MoleculeType){.atoms = molecule->atom_count, .first_kind = system->kind_count};
    system->kind_count += type->atoms;
    RESIZE(system->kinds, system->kind_count);
    AtomKind *kinds = system->kinds + type->first_kind;
    for (int i = 0; i < type->atoms; i++) {
        kinds[i] = molecule->atoms[i];
        kinds[i].bath = bath_of(conversion, first + i);
        kinds[i].motion_group = motion_group_of(conversion, first + i);
    }
    if (!convert_interactions(conversion, molecule, type))
        return false;
    assign_leaders(type, kinds);
    return convert_exclusions(molecule, type, conversion->error);
}

static bool molecule_has_type(const Conversion *conversion, int source, int first, int index)
{
    if (conversion->source[index] != source)
        return false;
    const MoleculeType *type = &conversion->system->molecule_types[index];
    const AtomKind *kinds = conversion->system->kinds + type->first_kind;
    for (int i = 0; i < type->atoms; i++)
        if (kinds[i].bath != bath_of(conversion, first + i) ||
            kinds[i].motion_group != motion_group_of(conversion, first + i))
            return false;
    return true;
}

// The file gives groups by atom and a system by kind, so copies that differ in their groups get types of their own.
static bool add_molecule(Conversion *conversion, int source, int first)
{
    System *system = conversion->system;
    MoleculeBlock *last = system->block_count > 0 ? &system->blocks[system->block_count - 1] : NULL;
    if (last && molecule_has_type(conversion, source, first, last->type)) {
        last->copies++;
        return true;
    }
    int index = 0;
    while (index < system->molecule_type_count && !molecule_has_type(conversion, source, first, index))
        index++;
    RESIZE(system->blocks, system->block_count + 1);
    system->blocks[system->block_count++] = (MoleculeBlock){index, 1};
    return index < system->molecule_type_count || add_molecule_type(conversion, source, first);
}

static bool convert_molecules(const TprTopology *topology, System *system, Error *error)
{
    const int entries = topology->entry_count + 1; // one more for connections
    system->parameters = NEW(Parameters, entries);
    Conversion conversion = {topology, system, NEW(int, entries), NEW(int, 1), error};
    bool ok = true;
    int first = 0;
    for (int b = 0; b < topology->block_count; b++) {
        const TprBlock *block = &topology->blocks[b];
        for (int copy = 0; copy < block->copies && ok; copy++, first += topology->molecules[block->type].atom_count)
            ok = add_molecule(&conversion, block->type, first);
    }
    free(conversion.place);
    free(conversion.source);
    return ok;
}

static void convert_cmap(const TprTopology *topology, System *system)
{
    if (system_interaction_count(system, INTERACTION_CMAP) == 0)
        return;
    const size_t points = (size_t)topology->cmap_count * topology->cmap_size * topology->cmap_size;
    const double scale[4] = {1, 1 / degree, 1 / degree, 1 / (degree * degree)};
    system->cmap_count = topology->cmap_count;
    system->cmap_size = topology->cmap_size;
    system->cmap = memory_allocate(points, sizeof *system->cmap);
    for (size_t n = 0; n < points; n++)
        for (int k = 0; k < 4; k++)
            system->cmap[n][k] = topology->cmap[n][k] * scale[k];
}

static bool convert_anchor(const Tpr *tpr, int atom, const double position[3], Anchor *anchor, Error *error)
{
    const TprRecord *record = &tpr->record;
    memcpy(record->refcoord_scaling == TPR_SCALE_ALL ? anchor->fraction : anchor->fixed, position,
           sizeof anchor->fixed);
    if (record->refcoord_scaling != TPR_SCALE_COM)
        return true;
    const int centre = record->posres_com_count > 1 ? tpr_group_of(&tpr->topology.motion_groups, atom) : 0;
    if (centre >= record->posres_com_count)
        return error_set(error, STATUS_BAD_INPUT, "the file is damaged: position restraints lack their centre of mass");
    memcpy(anchor->fraction, record->posres_com[centre], sizeof anchor->fraction);
    return true;
}

static bool convert_anchors(const Tpr *tpr, System *system, Error *error)
{
    if (system_interaction_count(system, INTERACTION_POSITION_RESTRAINT) == 0)
        return true;
    system->anchors = NEW(Anchor, system->tile_atoms);
    system->anchors_scale = tpr->record.refcoord_scaling != TPR_SCALE_NO;
    int atom = 0;
    for (int b = 0; b < tpr->topology.block_count; b++) {
        const TprBlock *block = &tpr->topology.blocks[b];
        const int atoms = block->copies * tpr->topology.molecules[block->type].atom_count;
        for (int n = 0; n < atoms; n++, atom++)
            if (block->restraint_positions &&
                !convert_anchor(tpr, atom, block->restraint_positions[n], &system->anchors[atom], error))
                return false;
    }
    return true;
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
    if (convert_pair_table(&tpr->topology, system, error) && convert_molecules(&tpr->topology, system, error) &&
        convert_anchors(tpr, system, error)) {
        convert_cmap(&tpr->topology, system);
        return system;
    }
    system_destroy(system);
    return NULL;
}
