// The halo's links, divided into the pulses in which GROMACS passes a halo on from neighbour to neighbour.
#include <string.h>

#include "core/memory.h"
#include "dd/internal.h"
#include "dd/neighbours.h"

// Those along x come first, then those along y, and then those along z.
static int pulses_before(const Domain *domain, int axis)
{
    int pulses = 0;
    for (int d = 0; d < axis; d++)
        pulses += int_min(domain->halo_depths[d], domain->domains[d] - 1);
    return pulses;
}

int domain_pulses(const Domain *domain)
{
    return pulses_before(domain, 3);
}

// Atoms that are passed on arrive with the last step of their way.
static int pulse_of_link(const Domain *domain, const Neighbours *neighbours, int link)
{
    int depth[3], axis = 2;
    neighbours_depth(neighbours, link, depth);
    while (axis > 0 && depth[axis] == 0)
        axis--;
    return pulses_before(domain, axis) + depth[axis] - 1;
}

// The links of other pulses are left empty. The caller frees the two arrays.
static ExchangeSide side_of_pulse(const Domain *domain, const Neighbours *neighbours, int pulse, ExchangeSide whole)
{
    ExchangeLink *links = NEW(ExchangeLink, whole.link_count);
    int atoms = 0;
    for (int n = 0; n < whole.link_count; n++) {
        links[n] = whole.links[n];
        links[n].count *= pulse_of_link(domain, neighbours, n) == pulse;
        atoms += links[n].count;
    }
    int *ids = NEW(int, atoms);
    for (int n = 0, from = 0, to = 0; n < whole.link_count; from += whole.links[n].count, to += links[n++].count)
        if (links[n].count > 0)
            memcpy(ids + to, whole.ids + from, links[n].count * sizeof *ids);
    return (ExchangeSide){whole.link_count, links, ids};
}

void domain_connect_pulse(const Domain *domain, Stream *stream, const Atoms *atoms, int pulse, Exchange *exchange)
{
    const Traffic *halo = &domain->halo;
    Neighbours neighbours = neighbours_create(domain->domains, domain->place, domain->halo_depths, (int[]){0, 0, 0});
    ExchangeSide sides[] = {{halo->link_count, halo->owned_links, halo->owned_ids},
                            {halo->link_count, halo->copy_links, halo->copy_ids}};
    for (int n = 0; n < LENGTH(sides); n++)
        sides[n] = side_of_pulse(domain, &neighbours, pulse, sides[n]);
    exchange_define(exchange, stream, atoms, sides[0], sides[1]);
    for (int n = 0; n < LENGTH(sides); n++) {
        free((void *)sides[n].links);
        free((void *)sides[n].ids);
    }
    neighbours_free(&neighbours);
}
