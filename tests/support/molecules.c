#include "support/molecules.h"

#include <string.h>

#include "core/memory.h"
#include "core/units.h"
#include "support/testing.h"

enum { LJ_NONE, LJ_OXYGEN, LJ_CARBON, LJ_HYDROGEN, LJ_CATION, LJ_ARGON, LJ_TYPES };
enum { BOND, ANGLE, TWOFOLD, THREEFOLD, IMPROPER, PAIR, HYDROGEN_BOND, WATER_SHAPE, PARAMETER_COUNT };
enum { BACKBONE = 30 };

#define BOND_LENGTH 0.153
#define HYDROGEN_LENGTH 0.109
#define TETRAHEDRAL 1.9106332362490186
#define WATER_LENGTH 0.1

void molecules_set_force_field(System *system, PairTable table)
{
    static const double sigma[LJ_TYPES] = {0, 0.3166, 0.32, 0.2, 0.26, 0.3};
    static const double epsilon[LJ_TYPES] = {0, 0.65, 0.3, 0.1, 0.4, 1.0};
    system->lj_types = LJ_TYPES;
    system->lj = NEW(LennardJones, LJ_TYPES * LJ_TYPES);
    for (int s = 0; s < LJ_TYPES; s++)
        for (int t = 0; t < LJ_TYPES; t++) {
            const double size = table == TABLE_GEOMETRIC ? sqrt(sigma[s] * sigma[t]) : (sigma[s] + sigma[t]) / 2;
            const double depth =
                sqrt(epsilon[s] * epsilon[t]) * (table == TABLE_IRREGULAR && s != t ? 0.2 * (s + t) : 1);
            system->lj[s * LJ_TYPES + t] = (LennardJones){4 * depth * pow(size, 6), 4 * depth * pow(size, 12)};
        }
    // A type that has no Lennard-Jones with itself may still have some with another.
    if (table == TABLE_IRREGULAR)
        system->lj[LJ_NONE * LJ_TYPES + LJ_ARGON] = system->lj[LJ_ARGON * LJ_TYPES + LJ_NONE] =
            (LennardJones){1e-4, 1e-8};

    // Phases other than 0 and pi make the sign of a dihedral matter.
    const Parameters parameters[PARAMETER_COUNT] = {
        [BOND] = {{BOND_LENGTH, 1e5}},
        [ANGLE] = {{TETRAHEDRAL, 300}},
        [TWOFOLD] = {{2.5, 1.5, 2}},
        [THREEFOLD] = {{0.3, 0.7, 3}},
        [IMPROPER] = {{-1.1, 4, 1}},
        [PAIR] = {{1e-4, 2e-8}},
        [HYDROGEN_BOND] = {{HYDROGEN_LENGTH}},
        [WATER_SHAPE] = {{WATER_LENGTH, 2 * WATER_LENGTH * sin(TETRAHEDRAL / 2)}},
    };
    system->parameter_count = PARAMETER_COUNT;
    system->parameters = memcpy(NEW(Parameters, PARAMETER_COUNT), parameters, sizeof parameters);
}

// ---- Topology ----

typedef struct {
    int atoms;
    AtomKind kind[MAX_MOLECULE_ATOMS];
    int bonds_apart[MAX_MOLECULE_ATOMS][MAX_MOLECULE_ATOMS];
} Graph;

// Adds an atom with a bond to an earlier one. A leader of -1 is the atom itself.
static void add_atom(Graph *graph, double mass, double charge, int lj_type, int bonded_to, int leader)
{
    const int atom = graph->atoms++;
    graph->kind[atom] = (AtomKind){.mass = mass,
                                   .charge = charge,
                                   .lj_type = lj_type,
                                   .leader = leader < 0 ? atom : leader,
                                   .name = "X",
                                   .residue_name = "MOL"};
    for (int other = 0; other < atom; other++)
        graph->bonds_apart[atom][other] = graph->bonds_apart[other][atom] = graph->bonds_apart[bonded_to][other] + 1;
}

static int chain_hydrogens(int carbon)
{
    return carbon == 0 || carbon == BACKBONE - 1 ? 3 : (int[]){2, 1, 2, 0}[carbon % 4];
}

// The hydrogens follow the whole backbone, in reverse, so that bonded atoms are up to 70 ids apart.
static void describe_chain(Graph *graph)
{
    for (int c = 0; c < BACKBONE; c++)
        add_atom(graph, c % 5 ? 12.011 : 14.007, -0.1 * chain_hydrogens(c), LJ_CARBON, c - 1, -1);
    for (int c = BACKBONE - 1; c >= 0; c--)
        for (int h = 0; h < chain_hydrogens(c); h++)
            add_atom(graph, 1.008, 0.1, chain_hydrogens(c) == 1 ? LJ_NONE : LJ_HYDROGEN, c, c);
}

static void describe(Molecule molecule, Graph *graph)
{
    switch (molecule) {
    case MOLECULE_CHAIN:
        describe_chain(graph);
        break;
    case MOLECULE_METHANE: // its leader is not its first atom
        add_atom(graph, 1.008, 0.06, LJ_HYDROGEN, 0, 1);
        add_atom(graph, 12.011, -0.24, LJ_CARBON, 0, 1);
        for (int h = 0; h < 3; h++)
            add_atom(graph, 1.008, 0.06, LJ_HYDROGEN, 1, 1);
        break;
    case MOLECULE_HYDROXIDE:
        add_atom(graph, 15.999, -0.9, LJ_OXYGEN, 0, 0);
        add_atom(graph, 2.014, 0.2, LJ_NONE, 0, 0);
        break;
    case MOLECULE_CATION:
        add_atom(graph, 22.99, 1, LJ_CATION, 0, 0);
        break;
    case MOLECULE_ARGON:
        add_atom(graph, 39.948, 0, LJ_ARGON, 0, 0);
        break;
    default:
        add_atom(graph, 15.999, -0.8476, LJ_OXYGEN, 0, 0);
        add_atom(graph, 1.008, 0.4238, LJ_NONE, 0, 0);
        add_atom(graph, 1.008, 0.4238, LJ_NONE, 0, 0);
    }
}

static void add_interaction(MoleculeType *type, InteractionType which, Interaction item)
{
    InteractionList *list = &type->interactions[which];
    RESIZE(list->item, list->count + 1);
    list->item[list->count++] = item;
}

// The neighbour of `from` on the way to `to`.
static int towards(const Graph *graph, int from, int to)
{
    int next = 0;
    while (graph->bonds_apart[from][next] != 1 || graph->bonds_apart[next][to] != graph->bonds_apart[from][to] - 1)
        next++;
    return next;
}

static void add_interactions(MoleculeType *type, const Graph *graph)
{
    for (int i = 0; i < graph->atoms; i++)
        for (int l = i + 1; l < graph->atoms; l++) {
            const int apart = graph->bonds_apart[i][l], j = towards(graph, i, l), k = towards(graph, l, i);
            if (apart == 1 && graph->kind[i].leader == graph->kind[l].leader)
                add_interaction(type, INTERACTION_CONSTRAINT, (Interaction){HYDROGEN_BOND, {i, l}});
            else if (apart == 1)
                add_interaction(type, INTERACTION_BOND, (Interaction){BOND, {i, l}});
            if (apart == 2)
                add_interaction(type, INTERACTION_ANGLE, (Interaction){ANGLE, {i, j, l}});
            if (apart == 3) {
                add_interaction(type, INTERACTION_PAIR, (Interaction){PAIR, {i, l}});
                add_interaction(type, INTERACTION_PROPER, (Interaction){THREEFOLD, {i, j, k, l}});
            }
            if (apart == 3 && l < BACKBONE)
                add_interaction(type, INTERACTION_PROPER, (Interaction){TWOFOLD, {i, j, k, l}});
            if (apart == 1 && l >= BACKBONE && chain_hydrogens(i) == 1)
                add_interaction(type, INTERACTION_PERIODIC_IMPROPER, (Interaction){IMPROPER, {i - 1, i + 1, i, l}});
        }
}

void molecules_add_type(System *system, Molecule molecule, bool far_exclusions)
{
    Graph graph = {0};
    describe(molecule, &graph);
    MoleculeType type = {.atoms = graph.atoms,
                         .first_kind = system->kind_count,
                         .exclusion_start = NEW(int, graph.atoms + 1),
                         .excluded = NEW(int, graph.atoms *graph.atoms)};
    if (molecule == MOLECULE_WATER)
        add_interaction(&type, INTERACTION_SETTLE, (Interaction){WATER_SHAPE, {0, 1, 2}});
    else
        add_interactions(&type, &graph);
    for (int i = 0, count = 0; i < graph.atoms; i++) {
        for (int j = 0; j < graph.atoms; j++)
            if (i != j && (graph.bonds_apart[i][j] <= 3 || (far_exclusions && (i == 0 || j == 0))))
                type.excluded[count++] = j;
        type.exclusion_start[i + 1] = count;
    }

    system->kind_count += graph.atoms;
    RESIZE(system->kinds, system->kind_count);
    memcpy(&system->kinds[type.first_kind], graph.kind, graph.atoms * sizeof(AtomKind));
    RESIZE(system->molecule_types, system->molecule_type_count + 1);
    system->molecule_types[system->molecule_type_count++] = type;
}

// ---- Geometry ----

static void unit_cross(const double a[3], const double b[3], double product[3])
{
    for (int d = 0; d < 3; d++)
        product[d] = a[(d + 1) % 3] * b[(d + 2) % 3] - a[(d + 2) % 3] * b[(d + 1) % 3];
    const double length = hypot(product[0], hypot(product[1], product[2]));
    for (int d = 0; d < 3; d++)
        product[d] /= length;
}

// Places x at a distance from path[2], at a tetrahedral angle to path[1] and at a dihedral to path[0].
static void attach(double path[3][3], double distance, double dihedral, double x[3])
{
    double first[3], second[3], normal[3], side[3], along[3];
    for (int d = 0; d < 3; d++) {
        first[d] = path[1][d] - path[0][d];
        second[d] = path[2][d] - path[1][d];
    }
    unit_cross(first, second, normal);
    unit_cross(normal, second, side);
    unit_cross(side, normal, along);
    for (int d = 0; d < 3; d++)
        x[d] = path[2][d] + distance * (-cos(TETRAHEDRAL) * along[d] +
                                        sin(TETRAHEDRAL) * (cos(dihedral) * side[d] + sin(dihedral) * normal[d]));
}

// `path` begins with two points that only give a direction, and the first carbon.
static void draw_chain(double path[BACKBONE + 3][3], uint64_t *random, double (*x)[3])
{
    double dihedral[BACKBONE];
    for (int c = 0; c < BACKBONE; c++) {
        dihedral[c] = PI + random_between(random, -0.6, 0.6);
        attach(&path[c], BOND_LENGTH + random_between(random, -0.005, 0.005), dihedral[c], path[c + 3]);
    }
    memcpy(x, path[2], BACKBONE * sizeof *x);
    for (int c = BACKBONE - 1, atom = BACKBONE; c >= 0; c--)
        for (int h = 0; h < chain_hydrogens(c); h++, atom++) {
            if (c == 0 && h == 2)
                memcpy(x[atom], path[1], sizeof *x);
            else
                attach(&path[c], HYDROGEN_LENGTH,
                       dihedral[c] + (h + 1) * 2 * PI / 3 + random_between(random, -0.1, 0.1), x[atom]);
        }
}

void molecules_draw(Molecule molecule, uint64_t *random, double (*x)[3])
{
    // path[2] is the origin, and path[1] is where one of its hydrogens goes.
    const double length = molecule == MOLECULE_WATER ? WATER_LENGTH : HYDROGEN_LENGTH;
    double path[BACKBONE + 3][3] = {{0}}, other[3];
    for (int d = 0; d < 3; d++) {
        path[0][d] = random_between(random, -1, 1);
        other[d] = random_between(random, -1, 1);
    }
    unit_cross(path[0], other, path[1]);
    for (int d = 0; d < 3; d++)
        path[1][d] *= length;

    memset(x[0], 0, sizeof *x);
    if (molecule == MOLECULE_CHAIN)
        draw_chain(path, random, x);
    if (molecule == MOLECULE_HYDROXIDE || molecule == MOLECULE_WATER)
        memcpy(x[1], path[1], sizeof *x);
    if (molecule == MOLECULE_WATER)
        attach(path, length, 0, x[2]);
    if (molecule == MOLECULE_METHANE) {
        memcpy(x, path[1], 2 * sizeof *x);
        for (int h = 0; h < 3; h++)
            attach(path, length, h * 2 * PI / 3 + random_between(random, -0.1, 0.1), x[2 + h]);
    }
}
