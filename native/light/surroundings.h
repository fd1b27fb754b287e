/* What a receiver's gather rays tell besides the light: how it would change with a turn or a step, and how
 * enclosed the receiver is. The filter compares neighbours by these. */
#pragma once

#include "light/tile.h"

#include <string.h>

/* Relative to the receiver's own brightness. Mirrored by training/examples.py. */
typedef struct pl_surroundings {
    vec3 turn;        /* the gradient by the normal (Ward and Heckbert 1992) */
    float variance;   /* if the rays had been independent */
    vec3 shift;       /* where near surfaces are brighter than the rest: roughly the gradient by position */
    float enclosure;  /* the cosine-weighted mean of the rays' closeness */
    vec3 walls;       /* the same, of closeness times direction */
    float near_light; /* the share of the light that comes from close by, likewise */
} pl_surroundings;

/* Sums over the rays of one packet. `even` ones are for an even sky of 1. */
typedef struct pl_surroundings_sums {
    vec3x8 turn, even_turn, shift, even_shift;
    float squares[PL_LANES], near_light[PL_LANES], even_near_light[PL_LANES];
} pl_surroundings_sums;

#define PL_CLOSE_TEXELS 3.0f

/* One ray of each receiver. */
typedef struct pl_findings {
    float weight[PL_LANES];
    float brightness[PL_LANES]; /* times the weight */
    float closeness[PL_LANES];  /* 1 at no distance, 1/2 at PL_CLOSE_TEXELS, 0 for the sky */
} pl_findings;

/* Bounds the tangent of a ray's angle to the normal. */
#define PL_LEAST_TURN_COSINE 0.15f

PL_INLINE void pl_note_surroundings(pl_surroundings_sums *sums, const vec3x8 *normals,
                                    const vec3x8 *directions, const pl_findings *found)
{
    FOR_LANES (lane) {
        vec3 normal = v3_lane(normals, lane);
        vec3 direction = v3_lane(directions, lane);
        float cosine = v3_dot(direction, normal);
        vec3 along = v3_step(direction, normal, -cosine);
        vec3 turn = v3_scale(along, 1 / pl_max(cosine, PL_LEAST_TURN_COSINE));
        float light = found->brightness[lane];
        float even = found->weight[lane];
        float closeness = found->closeness[lane];
        v3_set_lane(&sums->turn, lane, v3_step(v3_lane(&sums->turn, lane), turn, light));
        v3_set_lane(&sums->even_turn, lane, v3_step(v3_lane(&sums->even_turn, lane), turn, even));
        v3_set_lane(&sums->shift, lane, v3_step(v3_lane(&sums->shift, lane), along, light * closeness));
        v3_set_lane(&sums->even_shift, lane,
                    v3_step(v3_lane(&sums->even_shift, lane), along, even * closeness));
        sums->squares[lane] += light * light;
        sums->near_light[lane] += light * closeness;
        sums->even_near_light[lane] += even * closeness;
    }
}

/* `brightness` and `weight` are the sums of the findings'. */
PL_INLINE pl_surroundings pl_surroundings_of(const pl_surroundings_sums *sums, uint32_t lane,
                                             float brightness, float weight)
{
    float per_light = 1 / pl_max(brightness, 1e-18f);
    vec3 walls = v3_scale(v3_lane(&sums->even_shift, lane), 1 / weight);
    vec3 turn = v3_step(v3_scale(v3_lane(&sums->turn, lane), per_light), v3_lane(&sums->even_turn, lane),
                        -1 / weight);
    vec3 shift = v3_sub(v3_scale(v3_lane(&sums->shift, lane), per_light), walls);
    /* A correction of a guess is negative, and may leave next to nothing of the sum. */
    float trust = 1 / pl_max(sqrtf(sums->squares[lane]) * per_light, 1);
    return (pl_surroundings){.turn = v3_scale(turn, trust),
                             .variance = pl_square(pl_min(sqrtf(sums->squares[lane]) * per_light, 1)),
                             .shift = v3_scale(shift, trust),
                             .enclosure = sums->even_near_light[lane] / weight,
                             .walls = walls,
                             .near_light = pl_clamp(sums->near_light[lane] * per_light, 0, 1)};
}

/* `own`, with shares of two others in place of as much of itself. */
PL_INLINE pl_surroundings pl_blend_surroundings(const pl_surroundings *own, const pl_surroundings *first,
                                                const pl_surroundings *second, float first_share,
                                                float second_share)
{
    rgba all[3][sizeof *own / sizeof(rgba)];
    memcpy(all[0], own, sizeof *own);
    memcpy(all[1], first, sizeof *own);
    memcpy(all[2], second, sizeof *own);
    float kept = 1 - first_share - second_share;
    for (uint32_t i = 0; i < sizeof *own / sizeof(rgba); i++)
        all[0][i] = rgba_step(rgba_step(rgba_scale(all[0][i], kept), all[1][i], first_share), all[2][i],
                              second_share);
    pl_surroundings blend;
    memcpy(&blend, all[0], sizeof blend);
    blend.variance = pl_square(kept) * own->variance + pl_square(first_share) * first->variance +
                     pl_square(second_share) * second->variance;
    return blend;
}
