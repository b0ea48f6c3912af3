// The CPU's form of the search. It walks the grid as nbnxm/kernels/search.h does, but puts off the exclusions: the few
// j-atoms whose ids are near enough to an i-atom's to be excluded are set aside, and then tested a vector at a time.
//
// A cluster's last row has the cluster's number, so that rows are in spatial order. Any others follow those.
#include "nbnxm/simd/rows.h"

#include "nbnxm/kernels/search_walk.h"

// Entries, in the order found.
typedef struct {
    int count;
    Entry entries[LONGEST_CPU_ROW + SIMD_WIDTH];
} Pile;

// A stretch of one of the list's arrays that a thread has taken for itself.
typedef struct {
    int first, end;
} Lot;

typedef struct {
    Pile with_lj, charge_only, suspects;
    unsigned short masks[MOST_CPU_MASKS];
    // The ids between which each i-atom's exclusions lie, itself included.
    int lowest[CLUSTER], highest[CLUSTER];
    Lot lines, mask_places;
    int clusters_left, rows;
} Piles;

DEVICE void pile_add(Pile *pile, SimdInt entries, unsigned lanes)
{
    const int count = pile->count;
    simd_compress(pile->entries + count, entries, lanes);
    pile->count = count + bit_count(lanes);
}

// The threads would queue at a common counter, so each takes room for several rows at once.
static int take_room(Lot *lot, int *counter, int count, int rows_left)
{
    if (lot->first + count > lot->end) {
        const int size = count * int_min(rows_left, 16);
        lot->first = atomic_add_int(counter, size);
        lot->end = lot->first + size;
    }
    lot->first += count;
    return lot->first - count;
}

// The masks of the atoms in the given slots; see FULL_MASK.
static SimdInt masks_of(const SearchArgs *args, int cluster, SimdInt slots)
{
    const Atoms *atoms = &args->atoms;
    SimdInt ids, masks = simd_int(FULL_MASK);
    for (int n = 0; n < SIMD_WIDTH; n++)
        ids[n] = atoms->id[slots[n]];
    for (int i = 0; i < CLUSTER; i++) {
        const int slot = cluster * CLUSTER + i;
        if (atoms->id[slot] < 0)
            break;
        const PairAtom *atom = &args->grid.topology[atoms->topology_index[slot]];
        const SimdInt differences = ids - atoms->id[slot];
        SimdMask excluded = simd_mask(0);
        for (int n = atom->first_exclusion; n < atom->exclusion_end; n++)
            excluded |= simd_equal_int(differences, simd_int(args->exclusions[n]));
        masks = simd_select_int(excluded, masks & ~(1 << i), masks);
    }
    // Within the cluster, each pair once, and no atom with itself.
    const SimdInt earlier = (simd_int(1) << (slots & (CLUSTER - 1))) - 1;
    const SimdMask own = simd_equal_int(slots & -CLUSTER, simd_int(cluster * CLUSTER));
    return simd_select_int(own, masks & (earlier | earlier << CLUSTER), masks);
}

// Leaves only the suspects that need a mask, and moves the others to their piles.
static void try_suspects(const SearchArgs *args, int cluster, Piles *piles)
{
    Pile *suspects = &piles->suspects;
    const int count = suspects->count;
    suspects->count = 0;
    simd_store_int(suspects->entries + count, simd_int(0));
    for (int first = 0; first < count; first += SIMD_WIDTH) {
        const SimdInt masks =
            masks_of(args, cluster, simd_load_int(suspects->entries + first) & ((1 << SLOT_BITS) - 1));
        for (int n = 0; n < int_min(SIMD_WIDTH, count - first); n++) {
            const Entry entry = suspects->entries[first + n];
            const int slot = entry_slot(entry);
            Pile *plain = slot % CLUSTER < args->grid.lj_atoms[slot / CLUSTER] ? &piles->with_lj : &piles->charge_only;
            Pile *pile = masks[n] == FULL_MASK ? plain : suspects;
            piles->masks[suspects->count] = (unsigned short)masks[n];
            pile->entries[pile->count] = entry;
            pile->count += masks[n] != 0;
        }
    }
}

static void write_row(const SearchArgs *args, int cluster, int index, Piles *piles)
{
    try_suspects(args, cluster, piles);
    const int masked = piles->suspects.count, lj_end = masked + piles->with_lj.count;
    const int end = lj_end + piles->charge_only.count, lines = (end + ROW_LINE - 1) / ROW_LINE;
    const int first_line = take_room(&piles->lines, &args->size[LIST_LINES], lines, piles->clusters_left);
    const int first_mask = take_room(&piles->mask_places, &args->size[LIST_MASKS], masked, piles->clusters_left);
    if (row_has_room(args, index, first_line + lines, first_mask + masked)) {
        args->list.rows[index] = (PairRow){cluster, first_line, first_mask, masked, {lj_end, end}, {0, 0}};
        Entry *entries = args->list.outer + (size_t)first_line * ROW_LINE;
        if (masked > 0)
            memcpy(args->list.masks + first_mask, piles->masks, masked * sizeof *piles->masks);
        if (end > 0) {
            memcpy(entries, piles->suspects.entries, masked * sizeof(Entry));
            memcpy(entries + masked, piles->with_lj.entries, (lj_end - masked) * sizeof(Entry));
            memcpy(entries + lj_end, piles->charge_only.entries, (end - lj_end) * sizeof(Entry));
        }
    }
    piles->suspects.count = piles->with_lj.count = piles->charge_only.count = 0;
    piles->rows++;
}

// The lanes whose atoms have LJ, in the vector that starts at slot `first`.
DEVICE unsigned lanes_with_lj(const GridArrays *grid, int first)
{
    const int *count = grid->lj_atoms + (unsigned)first / CLUSTER;
    unsigned lanes = (1U << count[0]) - 1;
    if (SIMD_WIDTH > CLUSTER)
        lanes |= ((1U << (count[1] & 15)) - 1) << CLUSTER; // after the last cluster, anything
    return SIMD_WIDTH < CLUSTER ? lanes >> (unsigned)first % CLUSTER : lanes;
}

DEVICE void search_slots(Lane lane, const SearchArgs *args, Search *search, int first, int end, int shift)
{
    Piles *piles = lane.scratch;
    const SimdVec3 offset = simd_vec3(xyz(args->atoms.shifts[shift]));
    for (; first < end; first += SIMD_WIDTH) {
        const SimdVec3 x = simd_vec_add(simd_xyz(simd_load4(args->atoms.xq + first)), offset);
        const SimdInt ids = simd_load_int(args->atoms.id + first);
        const unsigned near = probe_reaches_lanes(&search->probe, x, args->radius * args->radius) &
                              simd_bits(simd_less_int(simd_int(-1), ids)) & lanes_before(end, first);
        SimdInt outside = simd_int(-1); // negative where the id is in no i-atom's range
        SIMD_UNROLL
        for (int i = 0; i < CLUSTER; i++)
            outside &= (ids - piles->lowest[i]) | (piles->highest[i] - ids);
        const unsigned plain = near & simd_bits(simd_less_int(outside, simd_int(0)));
        const unsigned with_lj = lanes_with_lj(&args->grid, first);
        const SimdInt entries = simd_lanes() + (int)entry_make(first, shift);
        pile_add(&piles->with_lj, entries, plain & with_lj);
        pile_add(&piles->charge_only, entries, plain & ~with_lj);
        pile_add(&piles->suspects, entries, near & ~plain);
        if (piles->suspects.count > MOST_CPU_MASKS - SIMD_WIDTH) // a disulfide bond casts suspicion on half a protein
            try_suspects(args, search->cluster, piles);
        if (piles->suspects.count > MOST_CPU_MASKS - SIMD_WIDTH ||
            piles->suspects.count + piles->with_lj.count + piles->charge_only.count > LONGEST_CPU_ROW - SIMD_WIDTH)
            write_row(args, search->cluster, args->clusters + atomic_add_int(&args->size[LIST_EXTRA_ROWS], 1), piles);
    }
}

static void search_clusters(const SearchArgs *args, NoFlavour flavour, int first, int end, void *scratch)
{
    (void)flavour;
    Piles *piles = scratch;
    piles->suspects.count = piles->with_lj.count = piles->charge_only.count = 0;
    piles->lines = piles->mask_places = (Lot){0, 0};
    piles->rows = 0;
    for (int cluster = first; cluster < end; cluster++) {
        for (int i = 0; i < CLUSTER; i++) {
            const int slot = cluster * CLUSTER + (args->atoms.id[cluster * CLUSTER + i] >= 0 ? i : 0);
            const PairAtom *atom = &args->grid.topology[args->atoms.topology_index[slot]];
            piles->lowest[i] = args->atoms.id[slot] + atom->lowest;
            piles->highest[i] = args->atoms.id[slot] + atom->highest;
        }
        piles->clusters_left = end - cluster;
        Search search;
        search_begin(&search, &args->atoms, cluster);
        search_zones((Lane){0, cluster, piles}, args, &search);
        write_row(args, cluster, cluster, piles);
    }
    atomic_add_int(&args->size[LIST_ROWS], piles->rows);
}
TUNED_SIMD_KERNEL(search_pairs, SearchArgs, NoFlavour, search_clusters, SCRATCH(Piles))
