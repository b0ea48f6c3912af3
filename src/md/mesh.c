// Which ranks work on the mesh, and how they get their atoms. Without PME ranks, each domain spreads its own. Otherwise
// each PME rank serves a box of domains, which is empty for some if they outnumber the domains.
#include "core/memory.h"
#include "md/rank.h"

static double travel(const Simulation *s)
{
    return outlook_travel(&s->outlook, &s->setup.plan, s->system);
}

void mesh_set_up(Simulation *s, MeshSite site)
{
    if (s->setup.division.mesh_ranks > 0)
        s->forces.mesh_traffic = exchange_create(s->device, s->streams.mesh, s->ranks.working, s->ranks.routes);
    if (!mesh_is_here(s))
        return;
    const Transport *routes = s->ranks.routes + (s->ranks.role == ROLE_MESH ? s->setup.division.domain_ranks : 0);
    s->mesh_atoms = site.atoms;
    s->forces.pme = (site.straight_to_grid ? pme_create_straight : pme_create)(site.device, site.stream, s->ranks.mesh,
                                                                               site.routes ? site.routes : routes,
                                                                               s->setup.division.fft_ranks, s->system);
}

bool mesh_is_here(const Simulation *s)
{
    return s->ranks.role == ROLE_MESH || (s->ranks.role == ROLE_DOMAIN && s->setup.division.mesh_ranks == 0 &&
                                          settings_have_mesh(&s->system->settings));
}

static bool is_shared(const Simulation *s)
{
    const RunSetup *setup = &s->setup;
    return settings_have_mesh(&s->system->settings) &&
           (setup->division.mesh_ranks ? setup->division.mesh_ranks : setup->division.domain_ranks) > 1;
}

// As a working rank.
static int mesh_rank_of(const Simulation *s, int domain)
{
    return s->setup.division.domain_ranks + division_mesh_rank(&s->setup.division, domain);
}

// A PME rank holds a copy of its domains' home slots, fillers and all, one domain after another.
static void define_traffic(Simulation *s, const int *home_slots)
{
    const int me = comm_rank(s->ranks.working);
    const ExchangeSide none = {0};
    if (s->ranks.role == ROLE_DOMAIN) {
        const ExchangeLink link = {mesh_rank_of(s, me), home_slots[me], s->atoms.centre};
        exchange_define(s->forces.mesh_traffic, s->streams.local, &s->atoms, (ExchangeSide){1, &link, NULL}, none);
        return;
    }
    ExchangeLink *links = NEW(ExchangeLink, s->setup.division.domain_ranks);
    int count = 0, slots = 0;
    for (int r = 0; r < s->setup.division.domain_ranks; r++)
        if (mesh_rank_of(s, r) == me) {
            links[count++] = (ExchangeLink){.rank = r, .count = home_slots[r]};
            slots += home_slots[r];
        }
    for (int zone = 0; zone < ZONES; zone++)
        s->atoms.zone_end[zone] = slots;
    DEVICE_RESERVE(s->device, s->atoms.xq, slots);
    DEVICE_RESERVE(s->device, s->atoms.force, slots);
    stream_fill(s->streams.local, s->atoms.force, 0, slots * sizeof(Float4));
    exchange_define(s->forces.mesh_traffic, s->streams.local, &s->atoms, none, (ExchangeSide){count, links, NULL});
    free(links);
}

// An exchange outside a step. It follows the sorting on the local stream, and leaves the streams idle.
static void send_at_search(Simulation *s, Payload payload)
{
    stream_wait(s->streams.local);
    exchange_begin(s->forces.mesh_traffic, payload);
    exchange_end(s->forces.mesh_traffic);
    stream_wait(s->streams.mesh);
}

// LJ-PME has to know what the atoms are.
static void send_to_mesh_ranks(Simulation *s, int **array)
{
    const int slots = atoms_home_slots(&s->atoms);
    int *counts = NEW(int, comm_size(s->ranks.working)), *own = NEW(int, slots);
    if (s->ranks.role == ROLE_DOMAIN) {
        counts[mesh_rank_of(s, comm_rank(s->ranks.working))] = slots;
        stream_read(s->streams.local, own, *array, 0, slots * sizeof *own);
    }
    int *all = comm_deliver(s->ranks.working, own, sizeof *own, counts);
    if (s->ranks.role == ROLE_MESH) {
        DEVICE_RESERVE(s->device, *array, slots);
        stream_write(s->streams.local, *array, 0, all, slots * sizeof *all);
    }
    free(all);
    free(own);
    free(counts);
}

static void connect_mesh_ranks(Simulation *s)
{
    int *home_slots = NEW(int, comm_size(s->ranks.working));
    comm_share(s->ranks.working, &(int){atoms_home_slots(&s->atoms)}, home_slots, sizeof *home_slots);
    define_traffic(s, home_slots);
    free(home_slots);
    send_at_search(s, EXCHANGE_CHARGES);
    if (s->system->settings.lj_mesh != LJ_MESH_NONE) {
        send_to_mesh_ranks(s, &s->atoms.id);
        send_to_mesh_ranks(s, &s->atoms.topology_index);
    }
}

void mesh_define(Simulation *s)
{
    if (s->forces.mesh_traffic)
        connect_mesh_ranks(s);
    if (!is_shared(s))
        return;
    send_at_search(s, EXCHANGE_POSITIONS); // the bricks are fitted to them
    if (s->forces.pme)
        pme_assign(s->forces.pme, s->mesh_atoms, travel(s));
}

bool mesh_check(Simulation *s, int64_t step, Error *error)
{
    if (!is_shared(s))
        return true;
    const bool strays = s->forces.pme && pme_has_strays(s->forces.pme);
    if (strays)
        error_set(error, STATUS_FAILED,
                  "by step %lld, an atom had moved more than %.2f nm between two searches, and left its rank's part of "
                  "the PME grid; unless the system has blown up, use a lower -nstlist, or -npme 1",
                  (long long)step, travel(s));
    return comm_agree(s->ranks.working, !strays, error);
}
