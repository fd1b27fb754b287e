/* A hierarchy of lamps, so that the cost of direct light hardly grows with their number. */
#pragma once

#include "light/lamp.h"

typedef struct pl_lamp_node {
    vec3 centre;
    float radius;
    float near_intensity;    /* the brightness of the lamps that have a position */
    float distant_intensity; /* and of those that have none */
    uint32_t children;       /* the first of two, or 0 */
    uint32_t lamp;           /* if it has no children */
} pl_lamp_node;

typedef struct pl_lamp_tree {
    const pl_lamp *lamps;
    pl_lamp_node *nodes; /* the root is first */
    uint32_t lamp_count; /* in the tree; may be 0 */
} pl_lamp_tree;

/* Bounds on some spots: their positions, and their normals as points, each lie in a ball. */
typedef struct pl_region {
    vec3 centre;
    float radius;
    vec3 normal;
    float spread;
} pl_region;

/* Takes the lamps that shine, have all `with_flags` and none of `without_flags`. Keeps the pointer to
 * `lamps`. */
bool pl_lamp_tree_build(pl_job *job, pl_arena *arena, const pl_lamp *lamps, uint32_t count,
                        uint32_t with_flags, uint32_t without_flags, pl_lamp_tree *tree);

/* Roughly the node's unshadowed irradiance / pi in the region; zero only if it is truly zero. */
float pl_lamp_importance(const pl_lamp_tree *tree, uint32_t node, const pl_region *region);

/* Picks a lamp under the node by importance, from `u` in [0, 1). NULL if none can light the region. */
const pl_lamp *pl_lamp_pick(const pl_lamp_tree *tree, uint32_t node, const pl_region *region, float u,
                            float *chance);
