/* Where a march over a tiling height field looks. Every pixel of a row takes the same steps, so a step is a
 * run of neighbouring floats: no gathers, no branches, and as wide as the processor's SIMD. */
#pragma once

#include "bake/relief.h"

#include <stddef.h>

enum { PL_RELIEF_RUN = 256, PL_RELIEF_BAND = 32 }; /* the pixels and the rows that are marched together */

/* Each row of a plane goes on into the next tile, far enough for a run that starts at its last pixel. */
typedef struct pl_relief_plane {
    int32_t width, height;
    size_t stride;
} pl_relief_plane;

/* A point of a ray, between two pixels at these offsets from where it starts. */
typedef struct pl_relief_step {
    int32_t x, y;     /* of the first; both are wrapped, so not negative */
    int32_t next_x;   /* 1 if the second lies to the right of it, 0 if above */
    int32_t row_mask; /* far steps read only rows without these bits */
    float share;      /* of the second */
    float nearness;   /* one over the distance */
} pl_relief_step;

/* A step, as one run takes it: two indices into a plane. */
typedef struct pl_relief_taps {
    size_t first, second;
    float share, nearness;
} pl_relief_taps;

/* `count` steps along the unit vector `direction` of the tangent plane. They go a pixel at a time at first,
 * and then grow so as to end about `reach` pixels away. `phase`, 0 to 1, staggers them between rays. */
void pl_plan_relief_ray(const pl_relief_def *def, vec2 direction, float reach, float phase, uint32_t count,
                        pl_relief_step *steps);

/* A far step blends rows that lie further apart. Many rows of a band then read the same ones, which keeps a
 * large image in the cache, and the blend is still exact on a plane. */
PL_INLINE pl_relief_taps pl_relief_taps_at(pl_relief_plane plane, pl_relief_step step, int32_t x, int32_t y)
{
    x += step.x - (x + step.x < plane.width ? 0 : plane.width);
    y += step.y - (y + step.y < plane.height ? 0 : plane.height);
    if (step.next_x) {
        size_t first = (size_t)y * plane.stride + (size_t)x;
        return (pl_relief_taps){first, first + 1, step.share, step.nearness};
    }
    int32_t below = y & ~step.row_mask;
    int32_t above = below + step.row_mask + 1 < plane.height ? below + step.row_mask + 1 : plane.height;
    return (pl_relief_taps){(size_t)below * plane.stride + (size_t)x,
                            (size_t)(above % plane.height) * plane.stride + (size_t)x,
                            ((float)(y - below) + step.share) / (float)(above - below), step.nearness};
}
