// On a CPU the members are listed in order of slot, so that a thread's share of them is compact.
#include "backends/cpu/simd.h"

#include "update/kernels/partners.h"

static void list_members(const PartnerArgs *args)
{
    const ThreadSpan share = thread_share(atoms_home_slots(&args->atoms) + args->constraint_halo);
    int members = 0, edges = 0, id = -1;
    for (int item = share.first; item < share.end; item++) {
        const int count = member_at(args, item, &id).count;
        members += count > 0;
        edges += count;
    }
    int place = thread_scan(members, &members), edge = thread_scan(edges, &edges);
    for (int item = share.first; item < share.end; item++) {
        PartneredAtom member = member_at(args, item, &id);
        member.first_edge = edge;
        store_member(args, member, id, place);
        place += member.count > 0;
        edge += member.count;
    }
    if (thread_index() == 0) {
        args->counts->length[MEMBERS] = members;
        args->counts->length[EDGES] = edges;
    }
}
THREAD_KERNEL(find_partners, PartnerArgs, list_members)
