#include "update/survey.h"

#include "core/memory.h"
#include "core/units.h"
#include "update/kernels/survey.h"

struct Survey {
    Device *device;
    Stream *stream;
    const Comm *comm;
    double degrees_of_freedom;
    Kernel *note_start, *measure;
    SurveyArgs args;
};

// Counts each atom's constraints, or with a `table` moves that count down and writes them. A water has three.
static void file_constraints(const System *system, SurveyAtom *topology, SurveyConstraint *table)
{
    for (const MoleculeType *molecule = system->molecule_types;
         molecule < system->molecule_types + system->molecule_type_count; molecule++)
        for (InteractionType type = INTERACTION_CONSTRAINT; type <= INTERACTION_SETTLE; type++) {
            const bool water = type == INTERACTION_SETTLE;
            const int sides = water ? 3 : 1;
            for (int n = 0; n < sides * molecule->interactions[type].count; n++) {
                const Interaction *item = &molecule->interactions[type].item[n / sides];
                const int side = n % sides, atom = item->atom[side], other = item->atom[(side + 1) % 3];
                int *first = &topology[molecule->topology_start + atom].first_constraint;
                if (table)
                    table[--*first] = (SurveyConstraint){other - atom, water,
                                                         (float)system->parameters[item->parameters].value[side == 1]};
                else
                    ++*first;
            }
        }
}

Survey *survey_create(Device *device, Stream *stream, const Comm *comm, const System *system)
{
    Survey *survey = NEW(Survey, 1);
    *survey = (Survey){device,
                       stream,
                       comm,
                       system->settings.degrees_of_freedom,
                       .note_start = device_kernel(device, &note_start_code, NULL, "Checks at a search"),
                       .measure = device_kernel(device, &survey_atoms_code, NULL, "Checks at a search")};
    SurveyAtom *topology = NEW(SurveyAtom, system->topology_atoms);
    file_constraints(system, topology, NULL);
    int count = 0;
    for (int t = 0; t < system->molecule_type_count; t++)
        for (int i = 0; i < system->molecule_types[t].atoms; i++) {
            const int index = system->molecule_types[t].topology_start + i;
            const TopologyAtom *atom = &system->topology[index];
            count += topology[index].first_constraint;
            topology[index] = (SurveyAtom){(float)atom->mass, atom->leader == i && atom->mass > 0, count, count};
        }
    SurveyConstraint *constraints = NEW(SurveyConstraint, count + 1);
    file_constraints(system, topology, constraints);
    survey->args.topology = DEVICE_TABLE(device, topology, system->topology_atoms);
    survey->args.constraints = DEVICE_TABLE(device, constraints, count + 1);
    free(constraints);
    free(topology);
    return survey;
}

void survey_destroy(Survey *survey)
{
    free(survey);
}

void survey_begin(Survey *survey, const Atoms *atoms)
{
    SurveyArgs *args = &survey->args;
    const int slots = atoms_home_slots(atoms);
    args->atoms = *atoms;
    args->teams = int_min(1 + slots / 64, 16 * device_info(survey->device)->processors);
    DEVICE_RESERVE(survey->device, args->start, slots);
    DEVICE_RESERVE(survey->device, args->shares, args->teams);
    stream_launch(survey->stream, survey->note_start, slots, args);
}

Float4 *survey_read_start(const Survey *survey)
{
    return stream_read_new(survey->stream, survey->args.start, atoms_home_slots(&survey->args.atoms), sizeof(Float4));
}

void survey_measure(Survey *survey)
{
    stream_launch_teams(survey->stream, survey->measure, survey->args.teams, &survey->args);
}

SurveyResult survey_collect(Survey *survey)
{
    const int teams = survey->args.teams;
    SurveyShare *shares = stream_read_new(survey->stream, survey->args.shares, teams, sizeof *shares);
    SurveyResult result = {0};
    enum { TWICE_KINETIC, SQUARED, LEADERS, MOVED, SUMS, FARTHEST = 0, EXTENT, MAXIMA };
    double sum[SUMS] = {0}, most[MAXIMA] = {0};
    for (const SurveyShare *share = shares; share < shares + teams; share++) {
        sum[TWICE_KINETIC] += share->twice_kinetic;
        sum[SQUARED] += share->twice_kinetic_squared;
        sum[LEADERS] += share->leaders;
        sum[MOVED] += share->moved_squared;
        most[FARTHEST] = fmax(most[FARTHEST], share->farthest_squared);
        most[EXTENT] = fmax(most[EXTENT], share->extent);
        result.water_error = fmax(result.water_error, share->water_error);
        result.other_error = fmax(result.other_error, share->other_error);
    }
    free(shares);
    for (int n = 0; n < SUMS; n++) // MPI then adds them exactly, so the plan does not depend on its order
        sum[n] = (float)sum[n];
    comm_sum(survey->comm, sum, SUMS);
    comm_max(survey->comm, most, MAXIMA);

    // Weighted by itself, m v^2 of a free atom has a mean of 5 kT. That is the temperature of the atoms that have most
    // of the energy, however few they are.
    const double weighted = sum[TWICE_KINETIC] > 0 ? sum[SQUARED] / sum[TWICE_KINETIC] / 5 : 0;
    result.kinetic_energy = sum[TWICE_KINETIC] / 2;
    result.temperature = fmax(sum[TWICE_KINETIC] / fmax(survey->degrees_of_freedom, 1), weighted) / BOLTZMANN;
    // The farthest of n Gaussian moves has a square of about 2 ln n + 2.5 variances. It shows a few atoms that fly.
    const double leaders = fmax(sum[LEADERS], 1);
    result.spread = sqrt(2 * fmax(sum[MOVED] / (3 * leaders), most[FARTHEST] / (2 * log(leaders) + 2.5)));
    result.extent = most[EXTENT];
    return result;
}
