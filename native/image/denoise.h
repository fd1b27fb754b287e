/* Diffuses light over the links between texels, in steps of doubling length: so it follows the surface
 * in the world, across charts and never through walls.
 *
 * Light flows between two texels in the measure that noise could explain their difference. So contact
 * shadows stay, light without noise passes unchanged, and the result converges as rays are added.
 * What one texel gives the other gets, which keeps the energy; and once the flows are set the filter
 * is linear. */
#pragma once

#include "atlas/texel_links.h"
#include "scene/basis.h"

typedef struct pl_denoise_def {
    uint32_t levels; /* steps reach up to 2^(levels - 1) texels */
    float tolerance; /* light stops flowing at differences of about the root of this, in deviations */
    bool is_sharp;   /* compare single texels, and not the means around them */
    /* For each texel, 1 / the distance in texels to what it sees; or NULL. Bounced light changes over
     * about that distance, so a difference near other surfaces is more likely to be real. */
    const float *nearness;
} pl_denoise_def;

/* The pl_turn from a texel's frame to that of each link. */
typedef struct pl_texel_turns {
    uint8_t ways[4];
} pl_texel_turns;

/* For each texel; NULL if the job fails. */
pl_texel_turns *pl_find_turns(pl_job *job, pl_arena *arena, const pl_texels *texels,
                              const pl_texel_links *links);

/* `light` holds the mean of two halves for each texel, and in alpha half the difference of their
 * brightness. It is filtered in place. `basis` and `turns` may be NULL; else the basis flows as the light
 * does. */
bool pl_denoise(pl_job *job, const pl_texels *texels, const pl_texel_links *links, pl_denoise_def def,
                rgba *light, rgba (*basis)[PL_BASIS], const pl_texel_turns *turns);
