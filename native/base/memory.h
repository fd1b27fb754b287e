/* Arenas: blocks that are freed together, so that an error path needs one line of clean-up. */
#pragma once

#include "base/job.h"

#include <stddef.h>

/* Starts zeroed. One thread uses an arena at a time. */
typedef struct pl_arena {
    struct pl_block *newest;
} pl_arena;

/* Zeroed memory, aligned to 64 bytes, with 64 readable bytes after its end for SIMD loads.
 * On failure: NULL, and the job has failed. So allocate several, then ask pl_running once. */
void *pl_allocate(pl_job *job, pl_arena *arena, size_t count, size_t size);

#define PL_NEW(job, arena, type, count) ((type *)pl_allocate(job, arena, count, sizeof(type)))

/* The same, filled from `source`. */
void *pl_duplicate(pl_job *job, pl_arena *arena, const void *source, size_t count, size_t size);

/* Frees every block. The arena can be used again. */
void pl_arena_free(pl_arena *arena);
