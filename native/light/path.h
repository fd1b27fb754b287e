/* The radiance along a ray that no patch can answer for: it hit too close by, where a patch would show
 * as a block, or on a point that belongs to none. It goes on as an ordinary path until one can. */
#pragma once

#include "light/patch_light.h"

typedef struct pl_path_def {
    float near_widths;  /* a hit is close within so many widths of its patch... */
    uint32_t near_hits; /* ...for so many hits of a path */
} pl_path_def;

/* A lone candidate that is no brighter than `trusted` is taken without a ray to its anchor. Whatever
 * it might leak is small beside light that the receiver is known to get; a dark room trusts nothing. */
PL_INLINE bool pl_is_settled(pl_candidates candidates, const rgba *radiance, float trusted)
{
    return candidates.is_certain ||
           (candidates.count == 1 && rgba_brightness(radiance[PL_FIRST_PATCH + candidates.first]) <= trusted);
}

/* `ray` has been traced, and is used up. */
rgba pl_path_radiance(pl_tracer *tracer, const pl_patch_light *light, const pl_path_def *def, pl_ray *ray,
                      float trusted, uint32_t seed);
