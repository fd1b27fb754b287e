/* Diffuses light over the links between texels, in steps of doubling length: so it follows the surface
 * in the world, across charts and never through walls. Light without noise passes unchanged, the result
 * converges as rays are added, and once the flows are set the filter is linear. */
#pragma once

#include "atlas/texel_links.h"
#include "light/surroundings.h"

/* The pl_turn from a texel's frame to that of each link. */
typedef struct pl_texel_turns {
    uint8_t ways[4];
} pl_texel_turns;

/* For each texel; NULL if the job fails. */
pl_texel_turns *pl_find_turns(pl_job *job, pl_arena *arena, const pl_texels *texels,
                              const pl_texel_links *links);

/* Arrays have an item for each texel, and are filtered in place. */
typedef struct pl_denoise_def {
    rgba *light; /* the mean of two halves, and in alpha half the difference of their brightness */
    rgba (*basis)[PL_BASIS];     /* NULL, or it flows as the light does */
    const pl_texel_turns *turns; /* with the basis */
    /* Gathered light has these, and its flows are learnt. Without them, the filter keeps edges sharp... */
    pl_surroundings *surroundings;
    float tolerance; /* ...and stops at differences of about the root of this, in deviations */
} pl_denoise_def;

bool pl_denoise(pl_job *job, const pl_texels *texels, const pl_texel_links *links, pl_denoise_def def);
