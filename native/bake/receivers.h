/* All the light on a tile of receivers. Lightmaps and vertices differ only in the spots that they put in
 * the tile, and in how they smooth what comes back. */
#pragma once

#include "bake/solver.h"

/* What to find besides the flat light, and the art direction. Zeroed: flat and physical.
 * Mirrored by core/wishes.py. */
typedef struct pl_wish {
    uint32_t flags;
    float occlusion_radius;   /* 0: no occlusion is traced */
    float occlusion_strength; /* how far it darkens the sky's and the bounced light, 0 to 1 */
    float least_ambient;      /* the brightness to which that light is raised first */
} pl_wish;

enum { PL_WISH_BASIS = 1, PL_WISH_SUN_APART = 2 };

/* Irradiance / pi. Alpha of `flat` is half the difference of two independent halves: its noise. */
typedef struct pl_shade {
    rgba flat;
    rgba basis[PL_BASIS]; /* if wished for; linear in the lamps, and not yet fitted to `flat` */
} pl_shade;

typedef struct pl_received {
    pl_shade gathered; /* from the sky and from surfaces */
    pl_shade direct;   /* from lamps. Of a sun that is apart, only the colour that glass adds to its shadow */
    rgba sun_visibility; /* grey, with its noise in alpha; 0 unless the sun is apart */
    rgba openness;       /* likewise; 1 unless occlusion is traced */
    float sunlight;      /* the brightness that is left out with the sun */
    float back_share;    /* of its rays, those that hit the back of a face */
    float nearness;      /* see pl_gather_nearness */
    pl_surroundings surroundings;
} pl_received;

/* Gives one receiver the spots of another `pattern`, from 1 on. */
typedef void pl_respot(const void *context, uint32_t receiver, uint32_t pattern, pl_tile *tile);

/* One worker's. The caller fills `tile` (with frames, if it wishes for the basis) and reads `received`. */
typedef struct pl_receivers {
    pl_tile tile;
    pl_received received[PL_TILE_SIZE];
    pl_respot *respot; /* if not NULL, receivers on the edge of a shadow are lit again from other spots */
    const void *context;
    pl_gather gather;
    pl_direct direct;
} pl_receivers;

/* The tracer has the receivers' view. */
void pl_light_receivers(pl_job *job, const pl_solver *solver, const pl_wish *wish, pl_tracer *tracer,
                        pl_receivers *self);

/* The last step, after any smoothing: the art direction, the sum, and a basis whose mean is the flat light.
 * Alpha is 0. */
pl_shade pl_finish_shade(const pl_wish *wish, const pl_shade *gathered, const pl_shade *direct,
                         float openness);
