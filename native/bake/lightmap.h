/* One page of the lightmap, step by step: find its texels, link them, trace its tiles in any order and as
 * often as the light changes, paint, join. The pixels depend only on the light in which each tile was last
 * traced.
 */
#pragma once

#include "bake/page_light.h"
#include "image/seams.h"

/* Starts zeroed, and must not move. It holds for as long as the solver's layout does. */
typedef struct pl_lightmap {
    pl_arena arena, light_arena;
    pl_texels texels;
    pl_page_light light;
    bool is_found, is_linked;
} pl_lightmap;

/* Numbers of a page's tiles, none of them twice. */
typedef struct pl_tile_list {
    const uint32_t *tiles;
    uint32_t count;
} pl_tile_list;

bool pl_lightmap_find(pl_job *job, const pl_solver *solver, uint32_t page, uint32_t width, uint32_t height,
                      pl_lightmap *self);

/* Links the texels if they are not yet, and adds to `rays`. The traced light stays, unless the wish is for
 * other kinds of it. A failure forgets the texels too. */
bool pl_lightmap_link(pl_job *job, const pl_wish *wish, pl_lightmap *self, uint64_t *rays);

/* Needs the links, and the light on the patches. Adds to `rays`. */
bool pl_lightmap_trace(pl_job *job, const pl_lightmap *self, pl_tile_list list, uint64_t *rays);

/* Filters the traced light, and fills the maps. It needs no other page. Unless `keeps_light`, every tile must
 * be traced anew before the next time. */
bool pl_lightmap_paint(pl_job *job, const pl_lightmap *self, pl_image image, bool keeps_light,
                       double *denoising_seconds);

/* Finishes painted maps. It needs no texels and no light. See pl_close_stitches. */
bool pl_lightmap_join(pl_job *job, const pl_solver *solver, pl_stitches stitches, pl_image image,
                      pl_image beyond);

/* Sets a flag for each pixel that a bilinear look-up on the page's triangles reads. */
bool pl_lightmap_footprint(pl_job *job, const pl_lightmap *self, uint8_t *is_read);

void pl_lightmap_destroy(pl_lightmap *self);
