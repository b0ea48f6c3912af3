// Replication, and the .trr and .gro frames of a replicated system.
#include "support/testing.h"

#include <stdio.h>
#include <string.h>

#include "core/memory.h"
#include "io/frames/frame_file.h"
#include "io/tpr/cursor.h"
#include "io/whole.h"
#include "support/cases.h"

static Error error;

// Moves a position by up to two of each cell vector.
static void scatter(const Box *box, double x[3], uint64_t *seed)
{
    double cells[3], shift[3];
    for (int d = 0; d < 3; d++)
        cells[d] = floor(random_between(seed, -2, 3));
    box_from_fractions(box, cells, shift);
    for (int d = 0; d < 3; d++)
        x[d] += shift[d];
}

static System *scattered_peptide(void)
{
    System *system = input_read_case("peptide", &error);
    assert_non_null(system);
    uint64_t seed = 1;
    for (int i = 0; i < system->tile_atoms; i++)
        scatter(&system->box, system->x[i], &seed);
    return system;
}

static void assert_same_lattice_point(const Box *box, const double x[3], const double y[3], double limit)
{
    double difference[3] = {x[0] - y[0], x[1] - y[1], x[2] - y[2]};
    box_nearest_image(box, difference);
    for (int d = 0; d < 3; d++)
        assert_near(difference[d], 0, limit);
}

// Without periodic images, the atoms of every interaction in a tile must be close.
static void assert_whole(const System *system, double (*x)[3])
{
    for (int b = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        for (int copy = 0; copy < system->blocks[b].copies; copy++, x += type->atoms)
            for (int t = 0; t < INTERACTION_TYPES; t++)
                for (int n = 0; n < type->interactions[t].count; n++) {
                    const int *atom = type->interactions[t].item[n].atom;
                    for (int d = 0; d < 3; d++)
                        assert_near(x[atom[0]][d], x[atom[interaction_atoms(t) - 1]][d], 0.5);
                }
    }
}

static void constraint_groups_are_made_whole(void **state)
{
    System *system = scattered_peptide();
    assert_true(system_group_radius(system) > 3);
    whole_groups(system);
    assert_near(system_group_radius(system), 0.109, 1e-4);
    system_destroy(system);
}

static void replication_multiplies_the_system(void **state)
{
    System *tile = input_read_case("peptide", &error), *system = scattered_peptide();
    const int tiles[3] = {1, 4, 3};
    assert_true(input_replicate(system, tiles, &error));
    assert_int_equal(system_atom_count(system), 12 * tile->tile_atoms);
    assert_near(system->settings.degrees_of_freedom, 12 * tile->settings.degrees_of_freedom + 11 * 3, 0);
    for (int axis = 0; axis < 3; axis++) {
        assert_int_equal(system->settings.mesh[axis], tiles[axis] * tile->settings.mesh[axis]);
        for (int d = 0; d < 3; d++)
            assert_near(system->box.vector[axis][d], tiles[axis] * tile->box.vector[axis][d], 0);
    }
    assert_whole(system, system->x);
    for (int i = 0; i < tile->tile_atoms; i++)
        assert_same_lattice_point(&tile->box, system->x[i], tile->x[i], 1e-12);
    system_destroy(system);

    const double degrees = tile->settings.degrees_of_freedom;
    tile->settings.motion_group_count = 0;
    assert_true(input_replicate(tile, tiles, &error));
    assert_near(tile->settings.degrees_of_freedom, 12 * degrees, 0);
    system_destroy(tile);
}

static void assert_not_replicated(System *system, int a, int b, int c, const char *words)
{
    assert_false(input_replicate(system, (int[]){a, b, c}, &error));
    assert_int_equal(error.status, STATUS_BAD_INPUT);
    assert_non_null(strstr(error.message, words));
    assert_int_equal(system_tile_count(system), 1);
}

static void impossible_replication_is_refused(void **state)
{
    System *system = input_read_case("peptide", &error);
    assert_not_replicated(system, 2, 0, 2, "at least 1");
    assert_not_replicated(system, 100, 100, 100, "atoms");
    assert_not_replicated(system, 1 << 30, 1 << 30, 1 << 30, "atoms");
    assert_not_replicated(system, 1, 1, 1000, "side of the box");
    const int planes = system->settings.mesh[0];
    system->settings.mesh[0] = 20000;
    assert_not_replicated(system, 2, 1, 1, "PME grid points along an axis");
    system->settings.mesh[0] = planes;
    system->periodic_molecules = true;
    assert_true(input_replicate(system, (int[]){1, 1, 1}, &error));
    assert_not_replicated(system, 2, 1, 1, "periodic molecules");

    // The first peptide's ring, stretched so that it winds once around the cell.
    system->periodic_molecules = false;
    const char *const ring[] = {"CG", "CD1", "CE1", "CZ", "CE2", "CD2"};
    for (int i = 0; i < system->molecule_types[0].atoms; i++)
        for (int n = 0; n < LENGTH(ring); n++)
            if (!strcmp(system->topology[i].residue_name, "PHE") && !strcmp(system->topology[i].name, ring[n]))
                system->x[i][0] += system->box.vector[0][0] * n / LENGTH(ring);
    assert_not_replicated(system, 2, 1, 1, "periodic molecules");
    system_destroy(system);
}

static void starting_position(const System *system, int id, double x[3])
{
    system_tile_offset(system, id / system->tile_atoms, x);
    for (int d = 0; d < 3; d++)
        x[d] += system->x[id % system->tile_atoms][d];
}

// A temporary file with one frame, at its start. The vectors are by id, and come in slots of the opposite order.
static FILE *written(const System *system, const FrameFormat *format, float (*vectors[FRAME_VECTORS])[3])
{
    const int atoms = system_atom_count(system);
    int *ids = NEW(int, atoms + 1);
    Float4 *slots = NEW(Float4, FRAME_VECTORS * (atoms + 1));
    Frame frame = {system->settings.first_step, system->box, atoms + 1, ids};
    for (int slot = 0; slot <= atoms; slot++) {
        const int id = ids[slot] = atoms - 1 - slot;
        for (FrameVector v = 0; v < FRAME_VECTORS && id >= 0; v++)
            if (vectors[v]) {
                frame.vector[v] = slots + v * (atoms + 1);
                slots[v * (atoms + 1) + slot] = (Float4){vectors[v][id][0], vectors[v][id][1], vectors[v][id][2]};
            }
    }
    FILE *file = tmpfile();
    assert_true(frame_file_write(NULL, (FileHandle){"frame", NULL, fileno(file)}, system, format, &frame, &error));
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    free(slots);
    free(ids);
    return file;
}

static void the_force_frame_reads_back(void **state)
{
    System *system = input_read_case("peptide", &error);
    assert_true(input_replicate(system, (int[]){2, 1, 1}, &error));
    system->settings.first_step = 500;
    const int atoms = system_atom_count(system);
    float(*forces)[3] = memory_allocate(atoms, sizeof *forces);
    for (int n = 0; n < 3 * atoms; n++)
        forces[n / 3][n % 3] = (float)-n;
    FILE *file = written(system, &trr_start_format, (float(*[])[3]){forces, NULL, forces});
    char *bytes = NEW(char, 32 * atoms);
    const size_t size = fread(bytes, 1, 32 * atoms, file);
    fclose(file);

    const unsigned char *start = (const unsigned char *)bytes;
    Cursor cursor = {.next = start, .end = start + size, .real_size = 4, .part = "frame", .error = &error};
    assert_int_equal(cursor_int(&cursor), 1993);
    assert_true(text_equals(cursor_text(&cursor), "GMX_trn_file"));
    const int header[] = {0, 0, 36, 0, 0, 0, 0, 12 * atoms, 0, 12 * atoms, atoms, 500, 0};
    for (int n = 0; n < LENGTH(header); n++)
        assert_int_equal(cursor_int(&cursor), header[n]);
    assert_near(cursor_real(&cursor), 1, 1e-6);
    assert_near(cursor_real(&cursor), 0, 0);
    for (int n = 0; n < 9; n++)
        assert_near(cursor_real(&cursor), system->box.vector[n / 3][n % 3], 1e-6);
    for (int id = 0; id < atoms; id++) {
        double x[3];
        starting_position(system, id, x);
        for (int d = 0; d < 3; d++)
            assert_near(cursor_real(&cursor), x[d], 1e-6);
    }
    for (int n = 0; n < 3 * atoms; n++)
        assert_near(cursor_real(&cursor), -n, 0);
    assert_true(!cursor.failed && cursor.next == cursor.end);
    free(bytes);
    free(forces);
    system_destroy(system);
}

static double column(const char *line, int start, int width)
{
    char text[16] = "";
    memcpy(text, line + start, width);
    return strtod(text, NULL);
}

// GROMACS takes only a cell whose vectors lean by at most half of the earlier ones.
static void check_box_line(const System *system, char *line)
{
    static const int place[9][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 0}, {1, 2}, {2, 0}, {2, 1}};
    Box box;
    for (int n = 0; n < 9; n++)
        box.vector[place[n][0]][place[n][1]] = strtod(line, &line);
    assert_string_equal(line, "\n");
    for (int axis = 0; axis < 3; axis++) {
        assert_near(box.vector[axis][axis], system->box.vector[axis][axis], 1e-5);
        assert_same_lattice_point(&system->box, box.vector[axis], (double[3]){0}, 1e-5);
        for (int d = 0; d < axis; d++)
            assert_near(box.vector[axis][d], 0, box.vector[d][d] / 2);
    }
}

// Skewed by uneven tiling, and with more atoms than the format can number.
static void the_configuration_reads_back_whole(void **state)
{
    System *system = input_read_case("peptide", &error);
    assert_true(input_replicate(system, (int[]){1, 3, 8}, &error));
    const int atoms = system_atom_count(system);
    assert_true(atoms > 100000);
    float(*x)[3] = memory_allocate(atoms, sizeof *x), (*v)[3] = memory_allocate(atoms, sizeof *v);
    uint64_t seed = 3;
    for (int id = 0; id < atoms; id++) {
        double position[3];
        starting_position(system, id, position);
        scatter(&system->box, position, &seed);
        for (int d = 0; d < 3; d++) {
            x[id][d] = (float)position[d];
            v[id][d] = (float)system->v[id % system->tile_atoms][d];
        }
    }
    v[1][0] = -1234.5F; // too wide for its column with four decimals
    FILE *file = written(system, &gro_format, (float(*[])[3]){x, v, NULL});

    char line[256];
    assert_string_equal(fgets(line, sizeof line, file), "Peptides and salt in water\n");
    assert_int_equal(strtol(fgets(line, sizeof line, file), NULL, 10), atoms);
    double(*read)[3] = memory_allocate(atoms, sizeof *read);
    for (int id = 0; id < atoms; id++) {
        assert_int_equal(strlen(fgets(line, sizeof line, file)), 69);
        if (id == system->molecule_types[0].atoms) // the second peptide of eight residues
            assert_memory_equal(line, "    9LYS      N", 15);
        assert_near(column(line, 15, 5), (id + 1) % 100000, 0);
        for (int d = 0; d < 3; d++) {
            read[id][d] = column(line, 20 + 8 * d, 8);
            char want[16];
            snprintf(want, sizeof want, id == 1 && d == 0 ? "%8.2f" : "%8.4f", v[id][d]);
            assert_memory_equal(line + 44 + 8 * d, want, 8);
        }
        double position[3];
        starting_position(system, id, position);
        assert_same_lattice_point(&system->box, read[id], position, 5.2e-4);
    }
    for (int first = 0; first < atoms; first += system->tile_atoms)
        assert_whole(system, read + first);
    check_box_line(system, fgets(line, sizeof line, file));
    fclose(file);
    free(read);
    free(x);
    free(v);
    system_destroy(system);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constraint_groups_are_made_whole),   cmocka_unit_test(replication_multiplies_the_system),
        cmocka_unit_test(impossible_replication_is_refused),  cmocka_unit_test(the_force_frame_reads_back),
        cmocka_unit_test(the_configuration_reads_back_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
