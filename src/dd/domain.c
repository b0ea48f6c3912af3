#include <string.h>

#include "backends/retry.h"
#include "core/memory.h"
#include "dd/internal.h"
#include "dd/neighbours.h"
#include "plan/layout.h"

static void set_up_constraint_halo(Domain *domain)
{
    const int atoms = domain->system->topology_atoms;
    float *reach = comm_rank(domain->comm) == 0 ? domain_constraint_reach(domain->system) : NEW(float, atoms);
    comm_broadcast(domain->comm, 0, reach, atoms * sizeof *reach);
    for (int index = 0; index < atoms; index++)
        domain->constraint_reach = fmax(domain->constraint_reach, reach[index]);
    if (domain->constraint_reach > 0) {
        domain->select.constraint_reach = DEVICE_TABLE(domain->device, reach, atoms);
        domain->select_constraint_halo = device_kernel(domain->device, &select_constraint_halo_code, NULL, "Domains");
        domain->place_constraint_halo = device_kernel(domain->device, &place_constraint_halo_code, NULL, "Domains");
    }
    free(reach);
}

static void traffic_destroy(Traffic *traffic)
{
    free(traffic->owned_links);
    free(traffic->copy_links);
    free(traffic->owned_ids);
    free(traffic->copy_ids);
}

Domain *domain_create(Device *device, Stream *stream, const Comm *comm, const System *system, const int domains[3])
{
    Domain *domain = NEW(Domain, 1);
    *domain = (Domain){.device = device, .stream = stream, .comm = comm, .system = system};
    memcpy(domain->domains, domains, sizeof domain->domains);
    layout_place(domains, comm_rank(comm), domain->place);
    for (int d = 0; d < 3; d++) {
        domain->axes[d] = axis_create(domains[d]);
        domain->centre[d] = axis_centre(&domain->axes[d], domain->place[d]);
    }
    domain->select_leavers = device_kernel(device, &select_leavers_code, NULL, "Domains");
    if (comm_size(comm) > 1) {
        domain->select_halo = device_kernel(device, &select_halo_code, NULL, "Domains");
        domain->count_clusters = device_kernel(device, &count_clusters_code, NULL, "Domains");
        set_up_constraint_halo(domain);
    }

    int *leader_offset = NEW(int, system->topology_atoms);
    for (int t = 0; t < system->molecule_type_count; t++)
        for (int i = 0, first = system->molecule_types[t].topology_start; i < system->molecule_types[t].atoms; i++)
            leader_offset[first + i] = system->topology[first + i].leader - i;
    domain->select.leader_offset = DEVICE_TABLE(device, leader_offset, system->topology_atoms);
    free(leader_offset);
    memcpy(domain->select.domains, domains, sizeof domain->select.domains);
    domain->select.group_radius = comm_rank(comm) == 0 ? (float)(layout_margin(system) / 2) : 0;
    comm_broadcast(comm, 0, &domain->select.group_radius, sizeof domain->select.group_radius);
    domain->select.reach_scale = 1;
    DEVICE_RESERVE(device, domain->select.counts, 1);
    return domain;
}

void domain_destroy(Domain *domain)
{
    if (!domain)
        return;
    traffic_destroy(&domain->halo);
    traffic_destroy(&domain->constraint_halo);
    for (int d = 0; d < 3; d++)
        free(domain->axes[d].face);
    free(domain->resumed);
    free(domain);
}

void domain_set_radius(Domain *domain, double halo_radius)
{
    domain->halo_radius = halo_radius;
}

bool domain_widen_constraint_halo(Domain *domain)
{
    double highest = 0;
    for (int d = 0; d < 3; d++)
        highest = fmax(highest, domain->domains[d] > 1 ? box_height(&domain->box, d) : 0);
    const bool widens =
        domain_has_constraint_halo(domain) && domain->select.reach_scale * domain->constraint_reach < highest;
    domain->select.reach_scale *= widens ? 1.5F : 1;
    return widens;
}

void domain_origin(const Domain *domain, const Box *box, double origin[3])
{
    box_from_fractions(box, domain->centre, origin);
}

bool domain_has_constraint_halo(const Domain *domain)
{
    return domain->constraint_reach > 0;
}

static void append_records(Domain *domain, int *length, const AtomRecord *records, int count)
{
    if (count == 0)
        return;
    DEVICE_EXTEND(domain->device, domain->select.records, *length + count);
    stream_write(domain->stream, domain->select.records, *length * sizeof *records, records, count * sizeof *records);
    *length += count;
}

// Runs a selection until its outgoing atoms fit, and reads them.
static SelectCounts run_selection(Domain *domain, void (*queue)(Domain *))
{
    SelectArgs *args = &domain->select;
    SelectCounts counts = {0};
    _Static_assert(offsetof(SelectCounts, outgoing) == 0, "a list's length comes first");
    Retry retry = {domain->stream, args->counts, &counts, sizeof counts, &args->outgoing_room, 1, .spare = 4};
    while (retry_is_due(&retry)) {
        DEVICE_RESERVE(domain->device, args->outgoing, args->outgoing_room);
        queue(domain);
    }
    OutgoingAtom *outgoing = PINNED_RESERVE(domain->device, domain->outgoing, counts.outgoing);
    if (counts.outgoing > 0)
        stream_read(domain->stream, outgoing, args->outgoing, 0, counts.outgoing * sizeof *outgoing);
    return counts;
}

// Finds the largest depths of any domain. The same reduction tells whether any has found the system blown up.
static bool agree_on_depths(const Domain *domain, SelectCounts leavers, Depths *depths, Error *error)
{
    *depths = (Depths){0};
    domain_find_halo_depths(domain, depths);
    for (int n = 0; n < leavers.outgoing; n++)
        for (int d = 0; d < 3; d++)
            depths->leavers[d] = int_max(depths->leavers[d], abs(domain->outgoing[n].step[d]));
    int *const rows[3] = {depths->leavers, depths->halo, depths->constraint_halo};
    enum { BROKEN = 9 };
    double most[BROKEN + 1] = {[BROKEN] = leavers.broken};
    for (int row = 0; row < 3; row++)
        for (int d = 0; d < 3; d++)
            most[3 * row + d] = rows[row][d];
    comm_max(domain->comm, most, LENGTH(most));
    for (int row = 0; row < 3; row++)
        for (int d = 0; d < 3; d++)
            rows[row][d] = (int)most[3 * row + d];
    return most[BROKEN] == 0 ||
           error_set(error, STATUS_FAILED, "the system has blown up: atom %d has flown away, or broken its constraint",
                     (int)most[BROKEN]);
}

// Sends the selected atoms, and returns those that arrive. `neighbours` learns the numbers of both.
static AtomRecord *send_outgoing(Domain *domain, int outgoing_count, Neighbours *neighbours)
{
    const OutgoingAtom *outgoing = domain->outgoing;
    AtomRecord *ordered = PINNED_RESERVE(domain->device, domain->ordered, outgoing_count);
    CommPartner *partners = neighbours->to.list;
    int *to = NEW(int, outgoing_count), *next = NEW(int, neighbours->to.count);
    for (int n = 0; n < outgoing_count; n++) {
        const int *step = outgoing[n].step;
        const bool as_before = n > 0 && memcmp(step, outgoing[n - 1].step, sizeof outgoing->step) == 0;
        to[n] = as_before ? to[n - 1] : neighbours_find(neighbours, step);
        partners[to[n]].items++;
    }
    for (int k = 1; k < neighbours->to.count; k++)
        next[k] = next[k - 1] + partners[k - 1].items;
    for (int n = 0; n < outgoing_count; n++)
        ordered[next[to[n]]++] = outgoing[n].atom;
    free(next);
    free(to);
    return comm_swap(domain->comm, ordered, sizeof *ordered, neighbours->to, neighbours->from);
}

// Both return the number of home atoms.
static int migrate(Domain *domain, SelectCounts leavers, const int depths[3])
{
    Neighbours neighbours = neighbours_create(domain->domains, domain->place, depths, depths);
    AtomRecord *arrived = send_outgoing(domain, leavers.outgoing, &neighbours);
    int length = leavers.kept;
    append_records(domain, &length, arrived, comm_partners_items(neighbours.from));
    free(arrived);
    neighbours_free(&neighbours);
    return length;
}

static int start(Domain *domain)
{
    int count = domain->resumed_count, length = 0;
    AtomRecord *records = domain->resumed ? domain->resumed : domain_starting_atoms(domain, &count);
    domain->resumed = NULL;
    append_records(domain, &length, records, count);
    free(records);
    domain->started = true;
    return length;
}

// Swaps the copies that `queue` selects. Returns those that arrive, and describes the exchange that will keep them
// current. With `both_ways`, a domain that is more than half way round the cell below this one counts as lying above.
static AtomRecord *swap_copies(Domain *domain, void (*queue)(Domain *), Neighbours *neighbours, bool both_ways,
                               Traffic *traffic)
{
    const int sent = run_selection(domain, queue).outgoing;
    AtomRecord *arrived = send_outgoing(domain, sent, neighbours);
    traffic->link_count = neighbours->to.count;
    RESIZE(traffic->owned_links, traffic->link_count);
    RESIZE(traffic->copy_links, traffic->link_count);
    for (int n = 0, step[3]; n < traffic->link_count; n++) {
        neighbours_depth(neighbours, n, step);
        for (int d = 0; d < 3; d++)
            step[d] = (both_ways && 2 * step[d] > domain->domains[d] ? domain->domains[d] : 0) - step[d];
        const CommPartner to = neighbours->to.list[n], from = neighbours->from.list[n];
        traffic->owned_links[n] = (ExchangeLink){to.rank, to.items, vec_scale(-1, domain_offset(domain, step))};
        traffic->copy_links[n] = (ExchangeLink){.rank = from.rank, .count = from.items};
    }
    const int arrivals = comm_partners_items(neighbours->from);
    RESIZE(traffic->owned_ids, sent);
    RESIZE(traffic->copy_ids, arrivals);
    for (int n = 0; n < sent; n++)
        traffic->owned_ids[n] = domain->ordered[n].id;
    for (int n = 0; n < arrivals; n++)
        traffic->copy_ids[n] = arrived[n].id;
    return arrived;
}

// Appends the halo to the home atoms, zone by zone.
static void collect_halo(Domain *domain, int zone_end[ZONES])
{
    Neighbours neighbours = neighbours_create(domain->domains, domain->place, domain->halo_depths, (int[]){0, 0, 0});
    AtomRecord *arrived = swap_copies(domain, domain_queue_halo, &neighbours, false, &domain->halo);
    const CommPartner *from = neighbours.from.list;
    for (int zone = 1, length = zone_end[0]; zone < ZONES; zone++) {
        for (int n = 0, first = 0, up[3]; n < neighbours.from.count; first += from[n++].items) {
            neighbours_depth(&neighbours, n, up);
            if (((up[0] > 0) | (up[1] > 0) << 1 | (up[2] > 0) << 2) == zone)
                append_records(domain, &length, arrived + first, from[n].items);
        }
        zone_end[zone] = length;
    }
    free(arrived);
    neighbours_free(&neighbours);
}

// Appends the constraint halo to the halo, and returns its number of atoms.
static int collect_constraint_halo(Domain *domain, const int depths[3], int length)
{
    Neighbours neighbours = neighbours_create(domain->domains, domain->place, depths, depths);
    AtomRecord *arrived =
        swap_copies(domain, domain_queue_constraint_halo, &neighbours, true, &domain->constraint_halo);
    const int arrivals = comm_partners_items(neighbours.from);
    append_records(domain, &length, arrived, arrivals);
    for (int n = 0; n < arrivals; n++)
        domain->constraint_halo.copy_ids[n] = constraint_halo_key(arrived[n].id);
    free(arrived);
    neighbours_free(&neighbours);
    return arrivals;
}

bool domain_repartition(Domain *domain, const Box *box, Atoms *atoms, UnsortedAtoms *unsorted, Error *error)
{
    for (int d = 0; d < 3; d++) // see layout_largest_reach
        axis_limit_width(&domain->axes[d],
                         1 - (domain->halo_radius + 2 * domain->select.group_radius) / box_height(box, d));
    atoms->split_axes = (domain->domains[0] > 1) | (domain->domains[1] > 1) << 1 | (domain->domains[2] > 1) << 2;
    domain->box = *box;
    domain->select.atoms = *atoms;
    const SelectCounts leavers = domain->started ? run_selection(domain, domain_queue_leavers) : (SelectCounts){0};
    Depths depths;
    if (!agree_on_depths(domain, leavers, &depths, error))
        return false;
    const int home_atoms = domain->started ? migrate(domain, leavers, depths.leavers) : start(domain);
    double *centre = domain->centre;
    for (int d = 0; d < 3; d++)
        centre[d] = axis_centre(&domain->axes[d], domain->place[d]);
    atoms->centre = vec3((float)(centre[0] - 0.5), (float)(centre[1] - 0.5), (float)(centre[2] - 0.5));
    domain->select.record_count = home_atoms;
    for (int zone = 0; zone < ZONES; zone++)
        unsorted->zone_end[zone] = home_atoms;
    memcpy(domain->halo_depths, depths.halo, sizeof depths.halo);
    if (atoms->split_axes)
        collect_halo(domain, unsorted->zone_end);
    if (domain_has_constraint_halo(domain))
        atoms->constraint_halo = collect_constraint_halo(domain, depths.constraint_halo, unsorted->zone_end[ZONES - 1]);
    domain->select.constraint_halo_start = unsorted->zone_end[ZONES - 1];
    unsorted->records = domain->select.records;
    return true;
}

static void define_traffic(Stream *stream, const Traffic *traffic, const Atoms *atoms, Exchange *exchange)
{
    const int links = traffic->link_count;
    exchange_define(exchange, stream, atoms, (ExchangeSide){links, traffic->owned_links, traffic->owned_ids},
                    (ExchangeSide){links, traffic->copy_links, traffic->copy_ids});
}

void domain_settle(Domain *domain, const Atoms *atoms)
{
    domain->select.atoms = *atoms;
    stream_launch(domain->stream, domain->place_constraint_halo, atoms->constraint_halo, &domain->select);
}

void domain_connect(const Domain *domain, Stream *stream, const Atoms *atoms, Exchange *halo, Exchange *constraint_halo)
{
    define_traffic(stream, &domain->halo, atoms, halo);
    define_traffic(stream, &domain->constraint_halo, atoms, constraint_halo);
}
