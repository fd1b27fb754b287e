/* Which texels are neighbours in the world: across the cuts between charts and between objects, and
 * never through a wall. Short rays along the surface tell. */
#pragma once

#include "atlas/texels.h"
#include "scene/trace.h"

/* In texel widths: less headroom than this makes a gap, and no room. */
#define PL_ROOM_HEIGHT 4.0f

/* A way is +x, -x, +y or -y on the page. A link is PL_NONE, or 4 * the next texel that way + the way
 * in which the same line goes on from there. */
typedef struct pl_texel_links {
    uint32_t ways[4];
} pl_texel_links;

/* Also finds each texel's headroom, and moves one that a wall crosses to its open side, for `places`
 * places a texel. Adds to `rays`. */
bool pl_texels_link(pl_job *job, pl_texels *texels, uint32_t places, pl_texel_links *links, uint64_t *rays);

/* The texel so many pixels away if it lies beside this one in the world too, else PL_NONE. */
uint32_t pl_texel_beside(const pl_texels *texels, const pl_texel *texel, int32_t x, int32_t y);

bool pl_wall_parts_texels(pl_tracer *tracer, const pl_texel *from, const pl_texel *to);
