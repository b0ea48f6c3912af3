#include "support/evaluate.h"

#include <string.h>

#include "core/memory.h"
#include "support/waves.h"

static void for_each_molecule(Evaluation *evaluation, void (*visit)(Evaluation *, const MoleculeType *, int first))
{
    const System *system = evaluation->system;
    for (int first = 0, b = 0; first < evaluation->atoms; b = (b + 1) % system->block_count) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        for (int copy = 0; copy < system->blocks[b].copies; copy++, first += type->atoms)
            visit(evaluation, type, first);
    }
}

Energies reference_evaluate(const System *system, const double (*x)[3], double (*forces)[3])
{
    const int atoms = system_atom_count(system);
    double(*placed)[3] = memcpy(memory_allocate(atoms, sizeof *x), x, atoms * sizeof *x);
    reference_place_sites(system, placed);
    Evaluation evaluation = reference_begin(system, &system->box);
    evaluation.atoms = atoms;
    evaluation.x = placed;
    evaluation.kind = NEW(const AtomKind *, atoms);
    evaluation.forces = forces;
    int *tile_kinds = system_tile_kinds(system);
    for (int i = 0; i < atoms; i++)
        evaluation.kind[i] = &system->kinds[tile_kinds[i % system->tile_atoms]];
    free(tile_kinds);
    memset(forces, 0, atoms * sizeof *forces);

    for_each_molecule(&evaluation, reference_add_listed);
    for_each_molecule(&evaluation, reference_add_pairs);
    if (settings_have_mesh(&system->settings))
        reference_add_waves(&evaluation);
    for_each_molecule(&evaluation, reference_pass_site_forces);
    for (int t = 0; t < TERM_POTENTIAL; t++)
        evaluation.energies.term[TERM_POTENTIAL] += evaluation.energies.term[t];
    free(evaluation.kind);
    free(placed);
    return evaluation.energies;
}
