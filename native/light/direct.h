/* Light straight from the lamps, for a tile of receivers of any kind. */
#pragma once

#include "light/lamp_tree.h"

enum { PL_MOST_GROUPS = 128 };

/* Samples are counted for each half of one receiver, and each lamp or group of lamps. */
typedef struct pl_direct_effort {
    uint32_t groups;       /* the lamps are cut into at most so many for a tile */
    float samples;         /* for a lamp as bright as all the other light there */
    uint32_t most_samples; /* at first */
    uint32_t most_refined; /* in a penumbra */
    float tolerance;       /* the relative noise at which refining stops */
} pl_direct_effort;

typedef struct pl_direct {
    vec3x8 halves[2][PL_TILE_PACKETS];       /* irradiance / pi */
    vec3x8 basis[PL_BASIS][PL_TILE_PACKETS]; /* the mean of both halves, if the tile has frames */
    float unshadowed[PL_TILE_SIZE];          /* the brightness if nothing were in the way */
    /* The single lamp that gives each receiver the most, or PL_NONE, and what it gives. */
    uint32_t key_lamps[PL_TILE_SIZE];
    vec3x8 key_light[PL_TILE_PACKETS];
    float key_spreads[PL_TILE_SIZE]; /* the standard deviation of its samples' brightness */
    uint32_t unsettled;              /* a bit for each packet with an edge that its spots are too few for */
} pl_direct;

/* Lights the packets whose bit in `packets` is set. `ambient` is roughly the brightness that the tile gets
 * from elsewhere: lamps that are faint beside it get few rays. */
void pl_light_directly(pl_tracer *tracer, const pl_lamp_tree *tree, const pl_direct_effort *effort,
                       const pl_tile *tile, uint32_t packets, float ambient, pl_direct *direct);

/* One sample of one lamp, for one spot. */
vec3 pl_light_spot(pl_tracer *tracer, const pl_lamp *lamp, pl_spot spot, vec2 u);

PL_INLINE vec3 pl_direct_half(const pl_direct *direct, uint32_t half, uint32_t receiver)
{
    return v3_lane(&direct->halves[half][receiver / PL_LANES], receiver % PL_LANES);
}

PL_INLINE vec3 pl_direct_basis(const pl_direct *direct, uint32_t vector, uint32_t receiver)
{
    return v3_lane(&direct->basis[vector][receiver / PL_LANES], receiver % PL_LANES);
}

PL_INLINE vec3 pl_direct_mean(const pl_direct *direct, uint32_t receiver)
{
    return v3_scale(v3_add(pl_direct_half(direct, 0, receiver), pl_direct_half(direct, 1, receiver)), 0.5f);
}
