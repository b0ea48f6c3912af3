// The update on a CPU in three passes: leap-frog, LINCS and SETTLE, as in update/kernels/separate.h.
#include "update/simd/batches.h"

static GroupForm form_of(const SimdBatch *batch)
{
    return batch->form == BATCH_WATER ? GROUP_WATER : batch->form <= BATCH_SINGLE ? GROUP_SINGLE : GROUP_STAR;
}

DEVICE void finish_batch(const UpdateArgs *args, UpdateFlavour flavour, const SimdBatch *batch, GroupForm form,
                         int size, UpdateSums *sums)
{
    move_group(args, flavour, form, size, size, form != GROUP_SINGLE, &batch->entry, batch->slot, sums != NULL,
               simd_first(batch->count), sums);
}

DEVICE void kick_batch(const UpdateArgs *args, UpdateFlavour flavour, const SimdBatch *batch)
{
    for (int k = 0; k < (batch->form == BATCH_WATER ? 3 : batch->form); k++) {
        const Real inverse_mass = real_at(args->shapes, batch->entry, .inverse_mass[k]);
        const Coupling coupling = coupling_of(args, flavour, &batch->entry, k);
        const Mover atom = move_freely(args, flavour, &batch->slot[k], inverse_mass, coupling);
        real4_put(args->atoms.force, batch->slot[k], with_w(atom.v, 0));
    }
}

// The pass of GROUP_SINGLE is leap-frog.
static void pass_batches(const UpdateArgs *all, UpdateFlavour flavour, GroupForm pass, const SimdBatch *batch,
                         const SimdBatch *end, UpdateSums *sums)
{
    const UpdateArgs args = *all;
    for (; batch < end; batch++) {
        if (batch->count == 0 || (pass != GROUP_SINGLE && pass != form_of(batch)))
            continue;
        if (pass == GROUP_SINGLE && batch + 1 < end && batch[1].count > 0)
            prefetch_atoms(&args.atoms, batch + 1);
        if (pass != form_of(batch))
            kick_batch(&args, flavour, batch);
        else if (pass == GROUP_SINGLE)
            finish_batch(&args, flavour, batch, GROUP_SINGLE, 1, sums);
        else if (pass == GROUP_WATER)
            finish_batch(&args, flavour, batch, GROUP_WATER, 3, sums);
        else if (batch->form == 2)
            finish_batch(&args, flavour, batch, GROUP_STAR, 2, sums);
        else if (batch->form == 3)
            finish_batch(&args, flavour, batch, GROUP_STAR, 3, sums);
        else if (batch->form == 4)
            finish_batch(&args, flavour, batch, GROUP_STAR, 4, sums);
        else
            finish_batch(&args, flavour, batch, GROUP_STAR, 5, sums);
    }
}

static void pass_range(const BatchedUpdateArgs *all, UpdateFlavour flavour, GroupForm pass, int first, int end)
{
    const SimdBatch *list = all->batches.list;
    const bool measures = flavour.energies || all->update.measures_motion;
    if (!measures)
        pass_batches(&all->update, flavour, pass, list + first, list + end, NULL);
    for (; measures && first < end; first += BATCHES_PER_SUM) {
        UpdateSums sums = {0};
        pass_batches(&all->update, flavour, pass, list + first, list + int_min(first + BATCHES_PER_SUM, end), &sums);
        team_add_update_sums((Lane){.team = thread_index()}, &all->update, flavour, &sums);
    }
}

#define PASS_KERNEL(name, pass)                                                                                    \
    SIMD_KERNEL_CODE(name, BatchedUpdateArgs, pass_range(args, *(const UpdateFlavour *)flavour, pass, first, end), \
                     .flavour_type = "UpdateFlavour", .flavour_bytes = sizeof(UpdateFlavour))
PASS_KERNEL(integrate_atoms, GROUP_SINGLE)
PASS_KERNEL(constrain_stars, GROUP_STAR)
PASS_KERNEL(constrain_waters, GROUP_WATER)

const SeparateForm SIMD_NAME(separate_form) = {
    &SIMD_NAME(integrate_atoms_code),
    {[GROUP_STAR] = &SIMD_NAME(constrain_stars_code), [GROUP_WATER] = &SIMD_NAME(constrain_waters_code)},
    .by_batches = true};
