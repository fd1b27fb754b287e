/* Ambient occlusion: the cosine-weighted share of directions that are free within a radius. */
#pragma once

#include "light/tile.h"
#include "scene/trace.h"

/* Shoots `rays` for each half of each receiver. What casts shadows occludes, as far as it is opaque. */
void pl_find_occlusion(pl_tracer *tracer, const pl_tile *tile, float radius, uint32_t rays,
                       float halves[2][PL_TILE_SIZE]);
