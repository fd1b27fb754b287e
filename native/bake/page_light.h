/* The light of one page's texels: traced tile by tile in any order, then filtered and painted. */
#pragma once

#include "atlas/texel_links.h"
#include "bake/receivers.h"
#include "image/image.h"

/* Flat light and its noise, and the basis where that is wished for. For each texel. */
typedef struct pl_shades {
    rgba *flat;
    rgba (*basis)[PL_BASIS];
} pl_shades;

typedef struct pl_page_light {
    const pl_solver *solver;
    pl_wish wish;
    const pl_texels *texels;
    const pl_texel_links *links;
    /* For each texel, as in pl_received; NULL where not wished for. A texel that is not traced is black. */
    pl_shades gathered, direct;
    rgba *sun_visibility, *openness;
    float *sunlight, *back_shares;
    pl_surroundings *surroundings;
} pl_page_light;

/* The fields from `solver` to `links` are set by the caller. */
bool pl_page_light_create(pl_job *job, pl_arena *arena, pl_page_light *self);

/* Any thread may trace a tile of its own. */
void pl_page_light_trace(pl_job *job, const pl_page_light *self, pl_run tile, pl_tracer *tracer,
                         pl_receivers *workspace);

/* Gives it its own copies of the arrays that filtering and painting change. */
bool pl_page_light_detach(pl_job *job, pl_arena *arena, pl_page_light *self);

/* In place. */
bool pl_page_light_denoise(pl_job *job, const pl_page_light *self);

/* Fills the maps and their gutters, and uses the light up. The seams are still open. */
bool pl_page_light_paint(pl_job *job, const pl_page_light *self, pl_image image);
