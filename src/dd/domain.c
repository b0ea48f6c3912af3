#include <string.h>

#include "backends/retry.h"
#include "core/memory.h"
#include "dd/internal.h"
#include "plan/layout.h"

static void set_up_constraint_halo(Domain *domain)
{
    float *reach = domain_constraint_reach(domain->system);
    for (int index = 0; index < domain->system->topology_atoms; index++)
        domain->constraint_reach = fmax(domain->constraint_reach, reach[index]);
    if (domain->constraint_reach > 0) {
        domain->select.constraint_reach = DEVICE_TABLE(domain->device, reach, domain->system->topology_atoms);
        domain->select_constraint_halo = device_kernel(domain->device, &select_constraint_halo_code, NULL, "Domains");
        domain->place_constraint_halo = device_kernel(domain->device, &place_constraint_halo_code, NULL, "Domains");
    }
    free(reach);
}

static Traffic traffic_create(int ranks)
{
    return (Traffic){.owned_links = NEW(ExchangeLink, ranks), .copy_links = NEW(ExchangeLink, ranks)};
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
    domain->halo = traffic_create(comm_size(comm));
    domain->constraint_halo = traffic_create(comm_size(comm));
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
    domain->select.group_radius = (float)(layout_margin(system) / 2);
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

// Runs a selection until its outgoing atoms fit.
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
    return counts;
}

static int destination(const Domain *domain, const OutgoingAtom *outgoing)
{
    const int *place = domain->place, *step = outgoing->step;
    return layout_rank(domain->domains, (int[]){place[0] + step[0], place[1] + step[1], place[2] + step[2]});
}

// Sends the selected atoms. Returns the atoms that arrive, with their number from each rank in `counts`. If `sent`
// is not NULL, it learns what left.
static AtomRecord *send_outgoing(Domain *domain, int outgoing_count, int *counts, Traffic *sent)
{
    const int ranks = comm_size(domain->comm);
    OutgoingAtom *outgoing = PINNED_RESERVE(domain->device, domain->outgoing, outgoing_count);
    AtomRecord *ordered = PINNED_RESERVE(domain->device, domain->ordered, outgoing_count);
    if (outgoing_count > 0)
        stream_read(domain->stream, outgoing, domain->select.outgoing, 0, outgoing_count * sizeof *outgoing);
    int *to = NEW(int, outgoing_count), *next = NEW(int, ranks);
    memset(counts, 0, ranks * sizeof *counts);
    for (int n = 0; n < outgoing_count; n++) {
        const bool as_before = n > 0 && memcmp(outgoing[n].step, outgoing[n - 1].step, sizeof outgoing->step) == 0;
        to[n] = as_before ? to[n - 1] : destination(domain, &outgoing[n]);
        counts[to[n]]++;
    }
    for (int r = 1; r < ranks; r++)
        next[r] = next[r - 1] + counts[r - 1];
    for (int n = 0; n < outgoing_count; n++)
        ordered[next[to[n]]++] = outgoing[n].atom;
    if (sent) {
        RESIZE(sent->owned_ids, outgoing_count);
        for (int n = 0; n < outgoing_count; n++)
            sent->owned_ids[n] = ordered[n].id;
        for (int r = 0; r < ranks; r++)
            sent->owned_links[r].count = counts[r];
    }
    AtomRecord *arrived = comm_deliver(domain->comm, ordered, sizeof *ordered, counts);
    free(next);
    free(to);
    return arrived;
}

static bool migrate(Domain *domain, int *home_atoms, Error *error)
{
    const SelectCounts selected = run_selection(domain, domain_queue_leavers);
    if (selected.broken)
        error_set(error, STATUS_FAILED, "the system has blown up: atom %d has flown away, or broken its constraint",
                  selected.broken);
    if (!comm_agree(domain->comm, !selected.broken, error))
        return false;
    int *counts = NEW(int, comm_size(domain->comm)), arrivals = 0;
    AtomRecord *arrived = send_outgoing(domain, selected.outgoing, counts, NULL);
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

// Swaps the copies that `queue` selects. Returns those that arrive, by rank, and describes the exchange that will keep
// them current. With `both_ways`, a rank that is more than half way round the cell counts as lying below.
static AtomRecord *swap_copies(Domain *domain, void (*queue)(Domain *), bool both_ways, Traffic *traffic, int *arrivals)
{
    const int ranks = comm_size(domain->comm);
    int *counts = NEW(int, ranks);
    AtomRecord *arrived = send_outgoing(domain, run_selection(domain, queue).outgoing, counts, traffic);
    *arrivals = 0;
    for (int r = 0; r < ranks; r++) {
        int step[3];
        steps_between(domain, r, comm_rank(domain->comm), step);
        for (int d = 0; d < 3; d++)
            step[d] = (both_ways && 2 * step[d] > domain->domains[d] ? domain->domains[d] : 0) - step[d];
        traffic->owned_links[r].rank = r;
        traffic->owned_links[r].offset = vec_scale(-1, domain_offset(domain, step));
        traffic->copy_links[r] = (ExchangeLink){.rank = r, .count = counts[r]};
        *arrivals += counts[r];
    }
    RESIZE(traffic->copy_ids, *arrivals);
    for (int n = 0; n < *arrivals; n++)
        traffic->copy_ids[n] = arrived[n].id;
    free(counts);
    return arrived;
}

// Appends the halo to the home atoms, zone by zone.
static void collect_halo(Domain *domain, int zone_end[ZONES])
{
    int arrivals = 0, length = zone_end[0];
    AtomRecord *arrived = swap_copies(domain, domain_queue_halo, false, &domain->halo, &arrivals);
    const ExchangeLink *links = domain->halo.copy_links;
    for (int zone = 1; zone < ZONES; zone++) {
        for (int r = 0, first = 0; first < arrivals; first += links[r++].count) {
            int up[3];
            steps_between(domain, comm_rank(domain->comm), r, up);
            if (((up[0] > 0) | (up[1] > 0) << 1 | (up[2] > 0) << 2) == zone)
                append_records(domain, &length, arrived + first, links[r].count);
        }
        zone_end[zone] = length;
    }
    free(arrived);
}

// Appends the constraint halo to the halo, and returns its number of atoms.
static int collect_constraint_halo(Domain *domain, int length)
{
    int arrivals = 0;
    AtomRecord *arrived = swap_copies(domain, domain_queue_constraint_halo, true, &domain->constraint_halo, &arrivals);
    append_records(domain, &length, arrived, arrivals);
    for (int n = 0; n < arrivals; n++)
        domain->constraint_halo.copy_ids[n] = constraint_halo_key(arrived[n].id);
    free(arrived);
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
    int home_atoms = 0;
    if (!domain->started) {
        int count = 0;
        AtomRecord *records = domain_starting_atoms(domain, &count);
        append_records(domain, &home_atoms, records, count);
        free(records);
        domain->started = true;
    } else if (!migrate(domain, &home_atoms, error)) {
        return false;
    }
    double *centre = domain->centre;
    for (int d = 0; d < 3; d++)
        centre[d] = axis_centre(&domain->axes[d], domain->place[d]);
    atoms->centre = vec3((float)(centre[0] - 0.5), (float)(centre[1] - 0.5), (float)(centre[2] - 0.5));
    domain->select.record_count = home_atoms;
    for (int zone = 0; zone < ZONES; zone++)
        unsorted->zone_end[zone] = home_atoms;
    if (atoms->split_axes)
        collect_halo(domain, unsorted->zone_end);
    if (domain_has_constraint_halo(domain))
        atoms->constraint_halo = collect_constraint_halo(domain, unsorted->zone_end[ZONES - 1]);
    domain->select.constraint_halo_start = unsorted->zone_end[ZONES - 1];
    unsorted->records = domain->select.records;
    return true;
}

static void define_traffic(const Domain *domain, const Traffic *traffic, const Atoms *atoms, Exchange *exchange)
{
    const int ranks = comm_size(domain->comm);
    exchange_define(exchange, domain->stream, atoms, (ExchangeSide){ranks, traffic->owned_links, traffic->owned_ids},
                    (ExchangeSide){ranks, traffic->copy_links, traffic->copy_ids});
}

void domain_settle(Domain *domain, const Atoms *atoms, Exchange *halo, Exchange *constraint_halo)
{
    domain->select.atoms = *atoms;
    stream_launch(domain->stream, domain->place_constraint_halo, atoms->constraint_halo, &domain->select);
    define_traffic(domain, &domain->halo, atoms, halo);
    define_traffic(domain, &domain->constraint_halo, atoms, constraint_halo);
}
