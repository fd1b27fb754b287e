/* Squares a chart with the texel grid. */
#pragma once

#include "atlas/plane.h"
#include "atlas/surface.h"

/* Turns the chart made of `triangles` so that its bounds are small, wider than high, and in line with its
 * straight edges, and moves their low corner to the origin. Returns their size. */
vec2 pl_align_chart(const pl_scratch *outer, const pl_surface *surface, const uint32_t *charts,
                    const uint32_t *triangles, uint32_t count, vec2 *uvs);
