// What a rank does at the start, at a search and in the verdict does not grow with the job.
#include <mpi.h>

#include "core/memory.h"
#include "dd/internal.h"
#include "io/broadcast.h"
#include "io/input.h"
#include "md/rank.h"
#include "reference/internal.h"
#include "support/crowd.h"

enum { START, SEARCH, REFERENCE };

static System *replicated_water(int x, int y, int z)
{
    Error error;
    System *system = synthetic_system(
        &(Recipe){.box = box_triclinic(1.9), .contents = CONTENTS_WATER, .mesh_order = 4, .mesh_spacing = 0.2});
    if (!input_replicate(system, (int[]){x, y, z}, &error))
        error_abort("%s", error.message);
    return system;
}

// ---- The start ----

static long positions_examined;

WRAP(box_to_fractions);
void wrapped_box_to_fractions(const Box *box, const double x[3], double fractions[3])
{
    WRAPPER_RAN(box_to_fractions);
    positions_examined++;
    real_box_to_fractions(box, x, fractions);
}

// By the last domain of a cube of them, each of which is two tiles wide.
static long examined_at_start(int side)
{
    System *system = replicated_water(2 * side, 2 * side, 2 * side);
    Domain domain = {.system = system};
    for (int d = 0; d < 3; d++) {
        domain.domains[d] = side;
        domain.place[d] = side - 1;
        domain.centre[d] = 1 - 0.5 / side;
    }
    int count = 0;
    positions_examined = 0;
    free(domain_starting_atoms(&domain, &count));
    assert_int_equal(count, 8 * system->tile_atoms);
    system_destroy(system);
    return positions_examined;
}

static void a_domain_finds_its_atoms_as_soon_among_many(void **state)
{
    (void)state;
    assert_int_equal(examined_at_start(32), examined_at_start(8));
}

static Forces got;
static double holders; // of positions

static System *system_with_every_table(void)
{
    return synthetic_system(
        &(Recipe){.box = box_triclinic(2.4), .mesh_order = 4, .every_term = true, .sites = true, .all_bonds = true});
}

static void start_from_the_first_rank(const Comm *group)
{
    System *system = system_broadcast(comm_rank(group) == 0 ? system_with_every_table() : NULL, false, group);
    holders = system->x || system->v;
    comm_sum(group, &holders, 1);
    RunOptions options = runs_options();
    options.placement.mesh_ranks = 1;
    got = runs_evaluate(system, options, group);
    system_destroy(system);
}

// ---- A search ----

// Of the busiest rank. A table has an entry for every rank, and a barrier comes with a delivery to unknown ranks.
static struct {
    double messages, reductions, reduced_values, tables, barriers;
} calls, in_search;

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request *request)
{
    calls.messages++;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    calls.reductions++;
    calls.reduced_values += count;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm)
{
    calls.tables++;
    return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    calls.barriers++;
    return PMPI_Ibarrier(comm, request);
}

// The second search of a row of domains with a PME rank, and a balancing of their loads. Only the domains count.
static void search_a_row(const Comm *group)
{
    const int ranks = comm_size(group) - 1;
    System *system = replicated_water(ranks, 1, 1);
    RunOptions options = runs_options();
    options.share_memory = false;
    memcpy(options.domains, (int[]){ranks, 1, 1}, sizeof options.domains);
    Error error;
    Simulation *s = simulation_create(system, &options, group, &error);
    for (int search = 0; search < 2; search++) {
        memset(&calls, 0, sizeof calls);
        if (!s || !search_everything(s, 0, &(int){0}, &error))
            error_abort("%s", error.message);
    }
    if (s->domain)
        domain_balance(s->domain, &s->atoms, 1, INFINITY, &(double){0});
    in_search = calls;
    comm_max(s->ranks.domains, (double *)&in_search, sizeof in_search / sizeof(double));
    simulation_destroy(s);
    system_destroy(system);
}

// ---- The reference's mesh ----

enum { PROBES = 20 };

static double mesh_forces[PROBES][3], largest_block;

WRAP(memory_allocate);
void *wrapped_memory_allocate(size_t count, size_t size)
{
    WRAPPER_RAN(memory_allocate);
    largest_block = fmax(largest_block, (double)(count * size));
    return real_memory_allocate(count, size);
}

// On a grid of only 6 planes, whose spectrum has only 3 along z. The ranks take the atoms in turn.
static void evaluate_mesh(const Comm *group)
{
    const int ranks = comm_size(group), me = comm_rank(group);
    System *system =
        synthetic_system(&(Recipe){.box = box_triclinic(2.4), .contents = CONTENTS_WATER, .mesh_order = 4});
    memcpy(system->settings.mesh, (int[]){6, 45, 5}, sizeof system->settings.mesh);
    int *indices = system_topology_indices(system), count = 0, probed = 0;
    Particle *own = NEW(Particle, system->tile_atoms);
    Sample probes[PROBES];
    for (int id = me; id < system->tile_atoms; id += ranks, count++) {
        own[count] = (Particle){{system->x[id][0], system->x[id][1], system->x[id][2]}, id, indices[id]};
        if (id < PROBES)
            probes[probed++] = (Sample){count, id};
    }
    Region *region = region_create(system, &system->box, group, 1, own, count);
    largest_block = 0;
    region_add_mesh(region, (Scales){0}, probes, probed);
    comm_max(group, &largest_block, 1);
    memset(mesh_forces, 0, sizeof mesh_forces);
    for (int n = 0; n < probed; n++)
        memcpy(mesh_forces[probes[n].id], probes[n].force, sizeof probes[n].force);
    comm_sum(group, *mesh_forces, 3 * PROBES);
    region_destroy(region);
    free(indices);
    system_destroy(system);
}

// ---- With several ranks ----

static void work(int choice, const Comm *group)
{
    (choice == START ? start_from_the_first_rank : choice == SEARCH ? search_a_row : evaluate_mesh)(group);
}

static void only_the_first_rank_holds_an_unreplicated_system(void **state)
{
    (void)state;
    crowd_call(work, START, 5);
    assert_int_equal(holders, 1);
    System *system = system_with_every_table();
    const Forces want = runs_evaluate(system, runs_options(), NULL);
    const Limits limits = limits_of_rounding(system, &want);
    assert_forces_agree(system, &got, &want, &limits);
    free(got.f);
    free(want.f);
    system_destroy(system);
}

static void a_search_has_the_same_messages_among_many(void **state)
{
    (void)state;
    crowd_call(work, SEARCH, 4 + 1);
    const __typeof__(in_search) few = in_search;
    crowd_call(work, SEARCH, 15 + 1);
    assert_true(few.messages > 0 && few.reductions > 0);
    assert_int_equal(in_search.messages, few.messages);
    assert_int_equal(in_search.reductions, few.reductions);
    assert_int_equal(in_search.reduced_values, few.reduced_values + 15 - 4); // a load for each layer of domains
    assert_int_equal(in_search.tables + in_search.barriers, 0);
}

static void the_reference_shares_its_mesh_between_more_ranks_than_planes(void **state)
{
    (void)state;
    crowd_call(work, REFERENCE, 1);
    const double whole = largest_block;
    double want[PROBES][3];
    memcpy(want, mesh_forces, sizeof want);
    assert_true(fabs(want[0][0]) > 1e-3);
    static const int counts[] = {2, 7, 16};
    for (int n = 0; n < LENGTH(counts); n++) {
        crowd_call(work, REFERENCE, counts[n]);
        for (int k = 0; k < 3 * PROBES; k++)
            assert_true(fabs(mesh_forces[k / 3][k % 3] - want[k / 3][k % 3]) < 1e-9);
    }
    // The largest block holds atoms. A single plane would be touched by 4/6 of them, and a pencil is by 5/6 x 15/45.
    assert_true(largest_block < 0.35 * whole);
}

static int lead(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_domain_finds_its_atoms_as_soon_among_many),
                                       cmocka_unit_test(only_the_first_rank_holds_an_unreplicated_system),
                                       cmocka_unit_test(a_search_has_the_same_messages_among_many),
                                       cmocka_unit_test(the_reference_shares_its_mesh_between_more_ranks_than_planes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(int argc, char **argv)
{
    return crowd_main(argc, argv, work, lead);
}
