/* Rough light for any place, in a hundredth of the time of a gather: one shadow ray for each lamp that
 * matters, plus the light of a coarse network, interpolated. It is shown, and never stored.
 *
 * Shadows are sharp and in their place. Bounced light has no contact shadows, and reaches up to one coarse
 * patch through a wall. */
#pragma once

#include "bake/receivers.h"
#include "image/image.h"

/* Up to so many lamps each get a ray from every place. Among more, rays go by chance. */
enum { PL_FEW_LAMPS = 4 };

/* Irradiance / pi from each of the six ways, times a weight, which is in alpha. */
typedef struct pl_ambient_cube {
    rgba ways[6];
} pl_ambient_cube;

/* Starts zeroed. */
typedef struct pl_sketch {
    pl_network network;
    float *weights;       /* of each patch */
    pl_sheet_table cells; /* the network's grids, with the number of a cube for each cell that has patches */
    pl_ambient_cube *cubes;
    uint32_t cube_count;
    bool is_lit;
} pl_sketch;

/* One worker's. The caller fills `places`, whose triangles share a view, and reads the light. */
typedef struct pl_sketching {
    pl_place places[PL_TILE_SIZE];
    uint32_t count;
    /* Irradiance / pi of the lit sides. The sun's has no noise to blur away, and so comes apart. */
    rgba light[PL_TILE_SIZE], sunlight[PL_TILE_SIZE];
    pl_tile tile;
    pl_direct direct;
} pl_sketching;

/* Lights the sketch with the solver's lamps, sky and colours as they are now. The first call builds its
 * network, for which the solver must be laid out. */
bool pl_sketch_light(pl_job *job, const pl_solver *solver, uint32_t bounces, pl_sketch *sketch);

/* Of the wish, only the least ambient light counts. */
void pl_sketch_places(const pl_solver *solver, const pl_sketch *sketch, const pl_wish *wish,
                      pl_sketching *self);

/* The same for any number of places. It is quickest if each lies near the next. Alpha is 1, and 0 on a
 * triangle without area. */
bool pl_sketch_many(pl_job *job, const pl_solver *solver, const pl_sketch *sketch, const pl_wish *wish,
                    const pl_place *places, uint32_t count, rgba *light);

PL_INLINE rgba pl_sketched(const pl_sketching *self, uint32_t place)
{
    rgba sum = rgba_clamp(rgba_add(self->light[place], self->sunlight[place]), 0, PL_BRIGHTEST);
    sum.a = 1;
    return sum;
}

void pl_sketch_destroy(pl_sketch *sketch);
