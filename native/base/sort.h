/* Sorting by integer key. */
#pragma once

#include "base/job.h"

typedef struct pl_keyed {
    uint64_t key;
    uint32_t item;
} pl_keyed;

/* Stable, linear in `count`, and quick for a handful of items too. */
bool pl_sort(pl_job *job, pl_keyed *items, uint32_t count);
