/* Groups items that lie near each other and face the same way. */
#pragma once

#include "base/memory.h"
#include "base/simd.h"

/* Eight floats, so that a cut can name any coordinate by its index. */
typedef union pl_placed {
    struct {
        vec3 position;
        uint32_t item;
        vec3 normal;
        float normal_weight; /* the distance that is worth as much as normals one unit apart */
    };
    float coordinates[8];
} pl_placed;

/* Reorders two or more items into two groups, neither empty. Returns the size of the first. */
uint32_t pl_split(pl_placed *items, uint32_t count);

/* Orders items so that every run of 2, 4, 8... that starts at a multiple of its length is compact. */
void pl_order_compactly(pl_placed *items, uint32_t count);

typedef struct pl_run {
    uint32_t first, count;
} pl_run;

typedef struct pl_clusters {
    pl_run *runs;
    uint32_t count;
} pl_clusters;

/* Reorders the items into compact runs of at most `largest`. Items whose `kinds[item]` differ never
 * share one. */
bool pl_cluster(pl_job *job, pl_arena *arena, pl_placed *items, uint32_t count, const uint32_t *kinds,
                uint32_t largest, pl_clusters *clusters);
