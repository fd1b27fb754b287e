/* Samples: small parts of the surface that are lit one by one, and that a vertex or a copy then sums up. */
#pragma once

#include "bake/receivers.h"

typedef struct pl_sample {
    pl_place middle;
    float width;
    float effort; /* its rays, against those of a texel */
} pl_sample;

/* Fills `count` places that cover the sample evenly. */
typedef void pl_spread(const void *context, uint32_t sample, uint32_t count, pl_place *places);

typedef struct pl_samples {
    const pl_sample *samples;
    uint32_t count;
    pl_spread *spread;
    const void *context;
} pl_samples;

/* Fills a row of `received` for each sample, and adds to `rays`. A translucent surface is seen from both
 * sides, as leaves are, and so it takes the mean of the two. */
bool pl_light_samples(pl_job *job, const pl_solver *solver, const pl_wish *wish, const pl_samples *samples,
                      pl_received *received, uint64_t *rays);

/* With the sun, even if that is apart: a sun mask must not change what is buried, or how cells are weighed.
 */
PL_INLINE float pl_received_brightness(const pl_received *received)
{
    return rgba_brightness(rgba_add(received->gathered.flat, received->direct.flat)) + received->sunlight;
}

/* Whether the sample sees so many back faces, or such near ones, that it may lie where nobody looks. */
bool pl_may_be_buried(const pl_received *received);

/* Back faces alone do not bury a sample, since a curtain has one: unless they shut it in, it must be dark
 * as well, beside the brightness of the open surface `around` it. */
bool pl_is_buried(const pl_received *received, float around);

/* Folds a point of the unit square into the weights of a triangle's corners 1 and 2, evenly. */
PL_INLINE vec2 pl_fold_into_triangle(vec2 u)
{
    return u.x + u.y > 1 ? (vec2){1 - u.x, 1 - u.y} : u;
}
