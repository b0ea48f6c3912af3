// The update on a CPU.
#include "update/simd/batches.h"

static void batch_groups(const BatchedUpdateArgs *all)
{
    const UpdateArgs *args = &all->update;
    const ThreadSpan share = thread_share(atoms_home_slots(&args->atoms));
    Batcher batcher = batcher_begin(&all->batches);
    for (int slot = share.first; slot < share.end; slot++) {
        const int id = args->atoms.id[slot], index = args->atoms.topology_index[slot];
        if (id < 0 || args->shapes[index].size == 0)
            continue;
        const GroupShape *shape = &args->shapes[index];
        const int form = shape->form == GROUP_WATER ? BATCH_WATER : shape->is_coupled ? BATCH_COUPLED : shape->size;
        const ConstraintGroup group = group_at(args, slot, id, index, shape->size);
        batcher_add(&batcher, form, index, group.slot);
    }
    batcher_end(&batcher, &all->batches);
}
THREAD_KERNEL(assign_groups, BatchedUpdateArgs, batch_groups)

// The lanes that pad a batch store what its first lane does.
DEVICE void advance_batch(const UpdateArgs *args, UpdateFlavour flavour, const SimdBatch *batch, GroupForm form,
                          int size, UpdateSums *sums)
{
    advance_group(args, flavour, form, size, size, &batch->entry, batch->slot, sums != NULL, simd_first(batch->count),
                  sums);
}

static void advance_batches(const BatchedUpdateArgs *all, UpdateFlavour flavour, int first, int end, UpdateSums *sums)
{
    const UpdateArgs args = all->update;
    const SimdBatch *list = all->batches.list;
    for (const SimdBatch *batch = list + first; batch < list + end; batch++) {
        if (batch->count == 0)
            continue;
        batch_prefetch_after(batch);
        if (batch + 1 < list + end && batch[1].count > 0)
            prefetch_atoms(&args.atoms, batch + 1);
        if (batch->form == BATCH_WATER)
            advance_batch(&args, flavour, batch, GROUP_WATER, 3, sums);
        else if (batch->form <= BATCH_SINGLE)
            advance_batch(&args, flavour, batch, GROUP_SINGLE, 1, sums);
        else if (batch->form == 2)
            advance_batch(&args, flavour, batch, GROUP_STAR, 2, sums);
        else if (batch->form == 3)
            advance_batch(&args, flavour, batch, GROUP_STAR, 3, sums);
        else if (batch->form == 4)
            advance_batch(&args, flavour, batch, GROUP_STAR, 4, sums);
        else
            advance_batch(&args, flavour, batch, GROUP_STAR, 5, sums);
    }
}

static void advance_range(const BatchedUpdateArgs *all, UpdateFlavour flavour, int first, int end, void *scratch)
{
    (void)scratch;
    if (!flavour.energies && !all->update.measures_motion) {
        advance_batches(all, flavour, first, end, NULL);
        return;
    }
    for (; first < end; first += BATCHES_PER_SUM) {
        UpdateSums sums = {0};
        advance_batches(all, flavour, first, int_min(first + BATCHES_PER_SUM, end), &sums);
        team_add_update_sums((Lane){.team = thread_index()}, &all->update, flavour, &sums);
    }
}
TUNED_SIMD_KERNEL(leap_frog, BatchedUpdateArgs, UpdateFlavour, advance_range, .scratch_bytes = 0)

static void propose_range(const BatchedUpdateArgs *all, UpdateFlavour flavour, int first, int end, void *scratch)
{
    (void)scratch;
    const SimdBatch *list = all->batches.list;
    for (const SimdBatch *batch = list + first; batch < list + end; batch++)
        if (batch->count > 0 && batch->form == BATCH_COUPLED)
            propose_move(&all->update, flavour, &batch->entry, batch->slot);
}
TUNED_SIMD_KERNEL(propose_moves, BatchedUpdateArgs, UpdateFlavour, propose_range, .scratch_bytes = 0)

static int list_groups(Device *device, Stream *stream, Kernel *assign, UpdateArgs *args, const int64_t *all)
{
    (void)all;
    return batches_make(&((BatchedUpdateArgs *)args)->batches, device, stream, assign, args);
}

const UpdateForm SIMD_NAME(update_form) = {&SIMD_NAME(assign_groups_code), &SIMD_NAME(propose_moves_code),
                                           &SIMD_NAME(leap_frog_code), list_groups};
