/* Short-lived memory for work on many small things: a stack, with an arena for what does not fit. */
#pragma once

#include "base/memory.h"

#include <string.h>

/* One with only its job set is a plain arena. */
typedef struct pl_scratch {
    pl_job *job;
    char *next;
    size_t bytes_left;
    pl_arena overflow;
} pl_scratch;

/* Borrows what `outer` has left: take nothing more from `outer` until the matching pl_scratch_end. */
static inline pl_scratch pl_scratch_within(const pl_scratch *outer)
{
    return (pl_scratch){.job = outer->job, .next = outer->next, .bytes_left = outer->bytes_left};
}

static inline void pl_scratch_end(pl_scratch *scratch)
{
    pl_arena_free(&scratch->overflow);
}

/* Zeroed memory, aligned to 16 bytes. It fails as pl_allocate does. */
static inline void *pl_scratch_take(pl_scratch *scratch, size_t count, size_t size)
{
    if (count >= scratch->bytes_left / size)
        return pl_allocate(scratch->job, &scratch->overflow, count, size);
    size_t bytes = (count * size + 15) & ~(size_t)15; /* `bytes_left` is a multiple of 16 too */
    void *start = memset(scratch->next, 0, bytes);
    scratch->next += bytes;
    scratch->bytes_left -= bytes;
    return start;
}

#define PL_TAKE(scratch, type, count) ((type *)pl_scratch_take(scratch, count, sizeof(type)))

/* Works on one item. What it takes from `scratch` lasts until it returns. */
typedef void pl_item_task(void *context, pl_scratch *scratch, uint32_t index);

/* pl_parallel_for, for items that each need memory. */
bool pl_for_each(pl_job *job, uint32_t count, pl_item_task *task, void *context);
