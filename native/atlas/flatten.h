/* Makes one chart of given triangles, if they allow it. */
#pragma once

#include "atlas/surface.h"

/* Threads may share one, as long as no joining edge runs between their triangles. */
typedef struct pl_flattener {
    const pl_surface *surface;
    uint32_t *slots; /* scratch, one for each triangle */
    vec2 *uvs;       /* for each corner, in the units of the surface */
} pl_flattener;

/* Writes the UVs of `triangles`, which are whole faces, if they lie flat with little stretch and no overlap.
 * Otherwise it returns false and writes nothing. A single face always lies flat. */
bool pl_flatten(const pl_scratch *outer, const pl_flattener *flattener, const uint32_t *triangles,
                uint32_t count);
