/* Sky and bounced light for a tile of receivers: one ray a sample, which reads a patch's light. */
#pragma once

#include "light/guide.h"
#include "light/path.h"
#include "light/surroundings.h"

/* Rays are counted for each half of one receiver. */
typedef struct pl_gather_effort {
    uint32_t pilot_rays; /* before the guide has learnt anything; 1 or more */
    float rays;          /* in all, where one ray's noise is as large as the light */
    uint32_t most_rays;
    pl_path_def path;
    float close_widths; /* PL_CLOSE_TEXELS in widths of a patch; set with the layout */
} pl_gather_effort;

typedef struct pl_gather {
    pl_tracer *tracer;
    const pl_patch_light *light;
    const pl_gather_effort *effort;
    const pl_tile *tile;
    rgba sums[2][PL_TILE_SIZE];
    rgba basis_sums[PL_TILE_SIZE][PL_BASIS]; /* of both halves; alpha is that of an even sky of 1 */
    float weights[PL_TILE_PACKETS];          /* of the sums */
    float levels[PL_TILE_SIZE];              /* the brightness so far */
    uint32_t back_hits[PL_TILE_SIZE];
    float nearness[PL_TILE_SIZE];   /* the sum over its rays of 1 / (1 + the distance in patch widths) */
    uint32_t rays[PL_TILE_PACKETS]; /* so far */
    uint32_t live;                  /* a bit for each packet that gets any light */
    pl_surroundings_sums surroundings[PL_TILE_PACKETS];
    pl_guide guide;
} pl_gather;

/* Shoots the pilot rays. Returns the tile's mean brightness, roughly. */
float pl_gather_begin(pl_gather *self, pl_tracer *tracer, const pl_patch_light *light,
                      const pl_gather_effort *effort, const pl_tile *tile);

/* Shoots as many more as the noise calls for, beside the light that comes from the lamps. */
void pl_gather_finish(pl_gather *self, const pl_direct *direct);

/* Irradiance / pi. */
PL_INLINE rgba pl_gather_half(const pl_gather *gather, uint32_t half, uint32_t receiver)
{
    return rgba_scale(gather->sums[half][receiver], 1 / gather->weights[receiver / PL_LANES]);
}

/* Irradiance / pi along each basis vector. */
void pl_gather_basis(const pl_gather *gather, uint32_t receiver, rgba basis[PL_BASIS]);

pl_surroundings pl_gather_surroundings(const pl_gather *gather, uint32_t receiver);

/* Of both halves together. */
PL_INLINE uint32_t pl_gather_rays(const pl_gather *gather, uint32_t receiver)
{
    return 2 * gather->rays[receiver / PL_LANES];
}

/* How near the surfaces are that the receiver's rays hit: about 1 / their distance in patch widths. */
PL_INLINE float pl_gather_nearness(const pl_gather *gather, uint32_t receiver)
{
    return gather->nearness[receiver] / (float)pl_gather_rays(gather, receiver);
}

/* The share of the receiver's rays that hit the back of a face. */
PL_INLINE float pl_gather_back_share(const pl_gather *gather, uint32_t receiver)
{
    return (float)gather->back_hits[receiver] / (float)pl_gather_rays(gather, receiver);
}
