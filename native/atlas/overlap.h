/* How near triangles come to each other in the plane. */
#pragma once

#include "atlas/plane.h"
#include "base/scratch.h"

typedef struct pl_islands {
    uint32_t count;
    const vec2 *uvs;         /* three for each triangle */
    const uint32_t *twins;   /* for each edge; PL_NO_INDEX on an outline */
    const uint32_t *islands; /* for each triangle; NULL if all are one island */
    float tolerance;         /* triangles that overlap by less than this only touch */
    const bool *is_suspect;  /* for each triangle, if only some can be what an outline runs into; or NULL */
} pl_islands;

/* The narrowest gap between two islands, by the larger of its steps along u and v, or `reach` if that is
 * less. Negative if any two triangles overlap, or if the job has failed. Twins must lie on opposite sides of
 * their edge: then every overlap touches an outline. */
float pl_narrowest_gap(const pl_scratch *outer, const pl_islands *islands, float reach);
