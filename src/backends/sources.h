// What the back ends that compile kernels at run time share.
#pragma once

#include "backends/device.h"
#include "core/embedded.h"

// Every file that a kernel may include, named by its path below src/.
extern const EmbeddedFile kernel_sources[];

static inline int kernel_source_count(void)
{
    int count = 0;
    while (kernel_sources[count].name)
        count++;
    return count;
}

// The teams in a block. Four fill a multiprocessor's four schedulers, and still leave small launches many blocks.
static inline int kernel_block_teams(const KernelCode *code)
{
    return code->block_teams > 0 ? code->block_teams : 4;
}
