// The global-to-local index. A kernel lasts as long as its slowest lane, so the longest search counts, not the mean.
#include <string.h>

#include "core/kernels/atoms.h"
#include "core/memory.h"
#include "support/testing.h"

// The last of three slabs of a million atoms: two long runs of ids, which meet in the table. The table is under half
// full, so by chance the longest of these searches takes about 16 probes.
static void runs_of_ids_make_no_long_search(void **state)
{
    enum { ALL = 1119744, SLOTS = ALL / 3 + 70000, SIZE = 1 << 20 };
    const Atoms atoms = {.id = NEW(int, SLOTS), .global_to_local = NEW(int, SIZE), .hash_mask = SIZE - 1};
    memset(atoms.global_to_local, 0xFF, SIZE * sizeof(int));
    int longest = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        const int id = atoms.id[slot] = (2 * ALL / 3 + slot) % ALL;
        int attempt = 0;
        while (atoms.global_to_local[hash_probe(&atoms, id, attempt)] >= 0)
            attempt++;
        atoms.global_to_local[hash_probe(&atoms, id, attempt)] = slot;
        longest = int_max(longest, attempt);
    }
    assert_in_range(longest, 1, 30);
    for (int id = 0; id < ALL; id++) {
        const int slot = (id + ALL / 3) % ALL;
        assert_int_equal(atoms_find(&atoms, id), slot < SLOTS ? slot : -1);
    }
    free(atoms.id);
    free(atoms.global_to_local);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_of_ids_make_no_long_search)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
