#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64, OVERHEAD = 3 * ALIGNMENT };

struct pl_block {
    struct pl_block *older;
};

void *pl_allocate(pl_job *job, pl_arena *arena, size_t count, size_t size)
{
    struct pl_block *block = NULL;
    if (count <= (SIZE_MAX / 2 - OVERHEAD) / size)
        block = calloc(count * size + OVERHEAD, 1);
    if (!block) {
        pl_fail(job, PL_NO_MEMORY, "%.0f MB more were needed", (double)count * (double)size / 1e6);
        return NULL;
    }
    block->older = arena->newest;
    arena->newest = block;
    char *start = (char *)(block + 1);
    return start + (ALIGNMENT - (uintptr_t)start % ALIGNMENT) % ALIGNMENT;
}

void *pl_duplicate(pl_job *job, pl_arena *arena, const void *source, size_t count, size_t size)
{
    void *copy = pl_allocate(job, arena, count, size);
    if (copy && count)
        memcpy(copy, source, count * size);
    return copy;
}

void pl_arena_free(pl_arena *arena)
{
    while (arena->newest) {
        struct pl_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
