#include "io/output.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"

// The same lattice in the form that GROMACS demands, which uneven replication can lose: no vector leans by more than
// half of an earlier one. The margin keeps a cell that leans by exactly half as it is.
static Box reduced_box(Box box)
{
    for (int axis = 1; axis < 3; axis++)
        for (int earlier = axis - 1; earlier >= 0; earlier--) {
            const double lean = box.vector[axis][earlier] / box.vector[earlier][earlier];
            if (fabs(lean) > 0.5001)
                for (int d = 0; d <= earlier; d++)
                    box.vector[axis][d] -= rint(lean) * box.vector[earlier][d];
        }
    return box;
}

static void write_word(FILE *file, uint32_t word)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        putc_unlocked((int)(word >> shift & 0xff), file);
}

static void write_real(FILE *file, double value)
{
    const union {
        float value;
        uint32_t bits;
    } single = {(float)value};
    write_word(file, single.bits);
}

void output_begin_forces(FILE *file, const System *system)
{
    static const char label[] = "GMX_trn_file";
    const Settings *settings = &system->settings;
    const uint32_t magic = 1993, atoms = system_atom_count(system), vector_size = 3 * sizeof(float);
    write_word(file, magic);
    write_word(file, sizeof label);
    write_word(file, strlen(label));
    fputs(label, file);
    // The sizes of the frame's parts, of which it has the box, positions and forces.
    const uint32_t sizes[] = {0, 0, 3 * vector_size, 0, 0, 0, 0, atoms * vector_size, 0, atoms * vector_size};
    for (int n = 0; n < LENGTH(sizes); n++)
        write_word(file, sizes[n]);
    write_word(file, atoms);
    write_word(file, (uint32_t)settings->first_step);
    write_word(file, 0); // energies
    write_real(file, settings->start_time + (double)settings->first_step * settings->dt);
    write_real(file, 0); // lambda

    const Box box = reduced_box(system->box);
    for (int n = 0; n < 9; n++)
        write_real(file, box.vector[n / 3][n % 3]);
    for (int tile = 0; tile < system_tile_count(system); tile++) {
        double offset[3];
        system_tile_offset(system, tile, offset);
        for (int i = 0; i < system->tile_atoms; i++)
            for (int d = 0; d < 3; d++)
                write_real(file, system->x[i][d] + offset[d]);
    }
}

void output_add_forces(FILE *file, const System *system, float (*forces)[3])
{
    for (int i = 0; i < system->tile_atoms; i++)
        for (int d = 0; d < 3; d++)
            write_real(file, forces[i][d]);
}

static void make_molecules_whole(const Configuration *configuration, float (*x)[3])
{
    for (int n = 0; n < configuration->system->tile_atoms; n++) {
        const float *anchor = x[configuration->links[n].anchor];
        float *atom = x[configuration->links[n].atom];
        double moved[3] = {atom[0], atom[1], atom[2]};
        whole_move_beside(&configuration->box, (double[]){anchor[0], anchor[1], anchor[2]}, moved);
        for (int d = 0; d < 3; d++)
            atom[d] = (float)moved[d];
    }
}

// The format has fixed columns, so a number too long for its eight gives up decimals.
static void write_column(FILE *file, double value, int decimals)
{
    char text[64];
    while (snprintf(text, sizeof text, "%#8.*f", decimals, value) > 8 && decimals > 0)
        decimals--;
    fputs(text, file);
}

static void write_atom(FILE *file, const TopologyAtom *atom, int residue, int id, const float x[3], const float v[3])
{
    const int wrap = 100000; // numbers have five columns
    fprintf(file, "%5d%-5.5s%5.5s%5d", residue % wrap, atom->residue_name, atom->name, (id + 1) % wrap);
    for (int d = 0; d < 3; d++)
        write_column(file, x[d], 3);
    for (int d = 0; d < 3; d++)
        write_column(file, v[d], 4);
    fputc('\n', file);
}

static void write_box_line(FILE *file, const Box *cell)
{
    const Box box = reduced_box(*cell);
    const double(*v)[3] = box.vector;
    const double values[] = {v[0][0], v[1][1], v[2][2], v[0][1], v[0][2], v[1][0], v[1][2], v[2][0], v[2][1]};
    const bool triclinic = v[1][0] != 0 || v[2][0] != 0 || v[2][1] != 0;
    for (int n = 0; n < (triclinic ? 9 : 3); n++)
        fprintf(file, " %9.5f", values[n]);
    fputc('\n', file);
}

Configuration output_begin_configuration(FILE *file, const System *system, const Box *box)
{
    fprintf(file, "%s\n%5d\n", system->title, system_atom_count(system));
    return (Configuration){file, system, *box,
                           .links = system->periodic_molecules ? NULL : whole_molecule_links(system)};
}

void output_add_atoms(Configuration *configuration, float (*x)[3], float (*v)[3])
{
    const System *system = configuration->system;
    if (configuration->links)
        make_molecules_whole(configuration, x);
    for (int b = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        for (int n = 0; n < system->blocks[b].copies * type->atoms; n++) {
            const TopologyAtom *atom = &system->topology[type->topology_start + n % type->atoms];
            configuration->residues += n % type->atoms == 0 || atom->residue != atom[-1].residue;
            write_atom(configuration->file, atom, configuration->residues, configuration->atoms++, *x++, *v++);
        }
    }
}

void output_end_configuration(Configuration *configuration)
{
    write_box_line(configuration->file, &configuration->box);
    free(configuration->links);
}
