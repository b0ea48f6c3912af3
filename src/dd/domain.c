#include "dd/domain.h"

#include <string.h>

#include "core/memory.h"
#include "dd/kernels/select.h"
#include "dd/layout.h"

// One end of the halo exchange, with room for a link to every rank.
typedef struct {
    ExchangeLink *links;
    int *ids;
} HaloSide;

struct Domain {
    Device *device;
    Stream *stream;
    const Comm *comm;
    const System *system;
    int domains[3], place[3];
    Box box; // at this search
    double list_radius;
    bool started;

    Kernel *select_leavers, *select_halo;
    SelectArgs select;
    HaloSide owned, copies;
};

// Constraints are not solved exactly, so a group may be this much larger than its constraints say.
static const double group_slack = 1.05;

double domain_margin(const System *system)
{
    return 2 * group_slack * system_group_radius(system);
}

Domain *domain_create(Device *device, Stream *stream, const Comm *comm, const System *system, const int domains[3],
                      double list_radius)
{
    Domain *domain = NEW(Domain, 1);
    *domain = (Domain){.device = device, .stream = stream, .comm = comm, .system = system, .list_radius = list_radius};
    memcpy(domain->domains, domains, sizeof domain->domains);
    layout_place(domains, comm_rank(comm), domain->place);
    domain->owned.links = NEW(ExchangeLink, comm_size(comm));
    domain->copies.links = NEW(ExchangeLink, comm_size(comm));
    domain->select_leavers = device_kernel(device, &select_leavers_code, NULL, "Domains");
    if (comm_size(comm) > 1)
        domain->select_halo = device_kernel(device, &select_halo_code, NULL, "Domains");

    int *leader_offset = NEW(int, system->kind_count);
    for (int t = 0; t < system->molecule_type_count; t++)
        for (int i = 0, first = system->molecule_types[t].first_kind; i < system->molecule_types[t].atoms; i++)
            leader_offset[first + i] = system->kinds[first + i].leader - i;
    domain->select.leader_offset = DEVICE_TABLE(device, leader_offset, system->kind_count);
    free(leader_offset);
    domain->select.domains = vec3((float)domains[0], (float)domains[1], (float)domains[2]);
    domain->select.group_radius = (float)(domain_margin(system) / 2);
    DEVICE_RESERVE(device, domain->select.counts, 1);
    return domain;
}

void domain_destroy(Domain *domain)
{
    if (!domain)
        return;
    free(domain->owned.links);
    free(domain->owned.ids);
    free(domain->copies.links);
    free(domain->copies.ids);
    free(domain);
}

// In cell vectors, from the system's origin.
static void centre_fractions(const Domain *domain, double centre[3])
{
    for (int d = 0; d < 3; d++)
        centre[d] = (domain->place[d] + 0.5) / domain->domains[d];
}

static Vec3 domain_centre(const Domain *domain)
{
    double centre[3];
    centre_fractions(domain, centre);
    return vec3((float)(centre[0] - 0.5), (float)(centre[1] - 0.5), (float)(centre[2] - 0.5));
}

static void append_records(Domain *domain, int *length, const AtomRecord *records, int count)
{
    if (count == 0)
        return;
    DEVICE_EXTEND(domain->device, domain->select.records, *length + count);
    stream_write(domain->stream, domain->select.records, *length * sizeof *records, records, count * sizeof *records);
    *length += count;
}

// Whether a group with its leader at x starts in this domain. If so, `origin` is the image of the domain's centre
// that puts it where select_leavers would.
static bool starts_here(const Domain *domain, const double x[3], double origin[3])
{
    const Box *box = &domain->system->box;
    double fraction[3], centre[3];
    box_to_fractions(box, x, fraction);
    centre_fractions(domain, centre);
    for (int d = 0; d < 3; d++) {
        const double step = floor(fraction[d] * domain->domains[d]), cells = floor(step / domain->domains[d]);
        if (step - cells * domain->domains[d] != domain->place[d])
            return false;
        centre[d] += cells;
    }
    for (int d = 2; d >= 0; d--) {
        box_from_fractions(box, centre, origin);
        if (domain->domains[d] == 1)
            centre[d] += rint((x[d] - origin[d]) / box->vector[d][d]);
    }
    box_from_fractions(box, centre, origin);
    return true;
}

// Returns the number of home atoms. It goes tile by tile, so that no rank holds the whole of a replicated system.
static int load_starting_state(Domain *domain)
{
    const System *system = domain->system;
    int *kinds = system_tile_kinds(system), *leaders = NEW(int, system->tile_atoms), count = 0, room = 0;
    for (int b = 0, i = 0; b < system->block_count; b++) {
        const int atoms = system->molecule_types[system->blocks[b].type].atoms;
        for (int n = 0; n < system->blocks[b].copies * atoms; n++, i++)
            leaders[i] = i - n % atoms + system->kinds[kinds[i]].leader;
    }
    AtomRecord *records = NULL;
    for (int tile = 0; tile < system_tile_count(system); tile++) {
        double offset[3], origin[3];
        system_tile_offset(system, tile, offset);
        for (int i = 0; i < system->tile_atoms; i++) {
            const double *leader = system->x[leaders[i]], *v = system->v[i];
            if (!starts_here(domain, (double[]){leader[0] + offset[0], leader[1] + offset[1], leader[2] + offset[2]},
                             origin))
                continue;
            float x[3];
            for (int d = 0; d < 3; d++)
                x[d] = (float)(system->x[i][d] + offset[d] - origin[d]);
            if (count == room)
                RESIZE(records, room += room / 2 + 1024);
            records[count++] = (AtomRecord){vec3(x[0], x[1], x[2]), tile * system->tile_atoms + i,
                                            vec3((float)v[0], (float)v[1], (float)v[2]), kinds[i]};
        }
    }
    int length = 0;
    append_records(domain, &length, records, count);
    free(records);
    free(leaders);
    free(kinds);
    return length;
}

static void queue_leavers(Domain *domain)
{
    stream_launch(domain->stream, domain->select_leavers, atoms_home_slots(&domain->select.atoms), &domain->select);
}

// An atom belongs in a halo if it is within the list radius of a home atom, which may stick out of its domain by the
// group radius. Along each axis the test is for the distance from the domain's upper face.
static void queue_halo(Domain *domain)
{
    SelectArgs *args = &domain->select;
    int span[3];
    float limit[3];
    for (int d = 0; d < 3; d++) {
        const double height = box_height(&domain->box, d), width = height / domain->domains[d];
        span[d] = int_min(domain->domains[d], 1 + (int)ceil((domain->list_radius + 2 * args->group_radius) / width));
        limit[d] = (float)((width / 2 + domain->list_radius + args->group_radius) / height);
    }
    for (int n = 1; n < span[0] * span[1] * span[2]; n++) {
        int down[3];
        layout_place(span, n, down);
        args->step = vec3((float)-down[0], (float)-down[1], (float)-down[2]);
        args->limit = vec3(down[0] ? limit[0] : INFINITY, down[1] ? limit[1] : INFINITY, down[2] ? limit[2] : INFINITY);
        stream_launch(domain->stream, domain->select_halo, args->record_count, args);
    }
}

// Runs a selection until its parcels fit.
static SelectCounts run_selection(Domain *domain, void (*queue)(Domain *))
{
    SelectArgs *args = &domain->select;
    for (;;) {
        SelectCounts counts;
        stream_fill(domain->stream, args->counts, 0, sizeof counts);
        queue(domain);
        stream_read(domain->stream, &counts, args->counts, 0, sizeof counts);
        if (counts.parcels <= args->parcel_room)
            return counts;
        args->parcel_room = counts.parcels + counts.parcels / 4;
        DEVICE_RESERVE(domain->device, args->parcels, args->parcel_room);
    }
}

static int destination(const Domain *domain, const Parcel *parcel)
{
    const int *place = domain->place, *step = parcel->step;
    return layout_rank(domain->domains, (int[]){place[0] + step[0], place[1] + step[1], place[2] + step[2]});
}

// Sends the selected parcels. Returns the atoms that arrive, with their number from each rank in `counts`. If `sent`
// is not NULL, it learns what left.
static AtomRecord *deliver_parcels(Domain *domain, int parcel_count, int *counts, HaloSide *sent)
{
    const int ranks = comm_size(domain->comm);
    Parcel *parcels = NEW(Parcel, parcel_count);
    if (parcel_count > 0)
        stream_read(domain->stream, parcels, domain->select.parcels, 0, parcel_count * sizeof *parcels);
    int *to = NEW(int, parcel_count), *next = NEW(int, ranks);
    memset(counts, 0, ranks * sizeof *counts);
    for (int n = 0; n < parcel_count; n++) {
        const bool as_before = n > 0 && memcmp(parcels[n].step, parcels[n - 1].step, sizeof parcels->step) == 0;
        to[n] = as_before ? to[n - 1] : destination(domain, &parcels[n]);
        counts[to[n]]++;
    }
    for (int r = 1; r < ranks; r++)
        next[r] = next[r - 1] + counts[r - 1];
    AtomRecord *ordered = NEW(AtomRecord, parcel_count);
    for (int n = 0; n < parcel_count; n++)
        ordered[next[to[n]]++] = parcels[n].atom;
    if (sent) {
        RESIZE(sent->ids, parcel_count);
        for (int n = 0; n < parcel_count; n++)
            sent->ids[n] = ordered[n].id;
        for (int r = 0; r < ranks; r++)
            sent->links[r].count = counts[r];
    }
    AtomRecord *arrived = comm_deliver(domain->comm, ordered, sizeof *ordered, counts);
    free(ordered);
    free(next);
    free(to);
    free(parcels);
    return arrived;
}

static bool migrate(Domain *domain, int *home_atoms, Error *error)
{
    const SelectCounts selected = run_selection(domain, queue_leavers);
    if (selected.broken)
        error_set(error, STATUS_FAILED, "the system has blown up: atom %d has flown away, or broken its constraint",
                  selected.broken);
    if (!comm_agree(domain->comm, !selected.broken, error))
        return false;
    int *counts = NEW(int, comm_size(domain->comm)), arrivals = 0;
    AtomRecord *arrived = deliver_parcels(domain, selected.parcels, counts, NULL);
    for (int r = 0; r < comm_size(domain->comm); r++)
        arrivals += counts[r];
    *home_atoms = selected.kept;
    append_records(domain, home_atoms, arrived, arrivals);
    free(arrived);
    free(counts);
    return true;
}

// How many domains `upper` lies above `lower` along each axis, going round the cell if need be.
static void steps_between(const Domain *domain, int lower, int upper, int up[3])
{
    int from[3], to[3];
    layout_place(domain->domains, lower, from);
    layout_place(domain->domains, upper, to);
    for (int d = 0; d < 3; d++)
        up[d] = (to[d] - from[d] + domain->domains[d]) % domain->domains[d];
}

// Appends the halo to the home atoms, zone by zone.
static void collect_halo(Domain *domain, int zone_end[ZONES])
{
    const int ranks = comm_size(domain->comm), me = comm_rank(domain->comm);
    int *counts = NEW(int, ranks), *zones = NEW(int, ranks), arrivals = 0, length = zone_end[0];
    domain->select.record_count = length;
    AtomRecord *arrived = deliver_parcels(domain, run_selection(domain, queue_halo).parcels, counts, &domain->owned);
    for (int r = 0; r < ranks; r++) {
        int up[3];
        const Vec3 domains = domain->select.domains;
        steps_between(domain, r, me, up);
        domain->owned.links[r].rank = r;
        domain->owned.links[r].offset =
            vec3((float)up[0] / domains.x, (float)up[1] / domains.y, (float)up[2] / domains.z);
        steps_between(domain, me, r, up);
        zones[r] = (up[0] > 0) | (up[1] > 0) << 1 | (up[2] > 0) << 2;
        domain->copies.links[r] = (ExchangeLink){.rank = r, .count = counts[r]};
        arrivals += counts[r];
    }
    RESIZE(domain->copies.ids, arrivals);
    for (int n = 0; n < arrivals; n++)
        domain->copies.ids[n] = arrived[n].id;
    for (int zone = 1; zone < ZONES; zone++) {
        for (int r = 0, first = 0; r < ranks; first += counts[r++])
            if (zones[r] == zone)
                append_records(domain, &length, arrived + first, counts[r]);
        zone_end[zone] = length;
    }
    free(arrived);
    free(zones);
    free(counts);
}

bool domain_repartition(Domain *domain, const Box *box, Atoms *atoms, AtomBatch *batch, Error *error)
{
    atoms->split_axes = (domain->domains[0] > 1) | (domain->domains[1] > 1) << 1 | (domain->domains[2] > 1) << 2;
    atoms->centre = domain_centre(domain);
    domain->box = *box;
    domain->select.atoms = *atoms;
    int home_atoms = 0;
    if (!domain->started)
        home_atoms = load_starting_state(domain);
    else if (!migrate(domain, &home_atoms, error))
        return false;
    domain->started = true;
    for (int zone = 0; zone < ZONES; zone++)
        batch->zone_end[zone] = home_atoms;
    if (atoms->split_axes)
        collect_halo(domain, batch->zone_end);
    batch->records = domain->select.records;
    return true;
}

void domain_define_halo(const Domain *domain, const Atoms *atoms, Exchange *halo)
{
    const int ranks = comm_size(domain->comm);
    exchange_define(halo, domain->stream, atoms, (ExchangeSide){ranks, domain->owned.links, domain->owned.ids},
                    (ExchangeSide){ranks, domain->copies.links, domain->copies.ids});
}

void domain_gather(const Domain *domain, const Box *box, const Atoms *atoms, const Float4 *array, float (*all)[3])
{
    typedef struct {
        int id;
        float value[3];
    } Item;

    double centre[3], origin[3] = {0};
    centre_fractions(domain, centre);
    if (array == atoms->xq)
        box_from_fractions(box, centre, origin);

    const int slots = atoms_home_slots(atoms), ranks = comm_size(domain->comm);
    int *ids = NEW(int, slots), *counts = NEW(int, ranks);
    Float4 *values = NEW(Float4, slots);
    Item *items = NEW(Item, slots);
    if (slots > 0) {
        stream_read(domain->stream, ids, atoms->id, 0, slots * sizeof *ids);
        stream_read(domain->stream, values, array, 0, slots * sizeof *values);
    }
    for (int s = 0; s < slots; s++)
        if (ids[s] >= 0)
            items[counts[0]++] = (Item){
                ids[s],
                {(float)(values[s].x + origin[0]), (float)(values[s].y + origin[1]), (float)(values[s].z + origin[2])}};
    Item *arrived = comm_deliver(domain->comm, items, sizeof *items, counts);
    for (int r = 0, n = 0; r < ranks; r++)
        for (const int end = n + counts[r]; n < end; n++)
            memcpy(all[arrived[n].id], arrived[n].value, sizeof *all);
    free(arrived);
    free(items);
    free(values);
    free(counts);
    free(ids);
}
