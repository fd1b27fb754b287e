/* Rough light for any place, in a hundredth of the time of a gather: one shadow ray for each lamp that
 * matters, plus the light of a coarse network, interpolated. It is shown, and never stored.
 *
 * Shadows are sharp and in their place. Bounced light has no contact shadows, and reaches up to one coarse
 * patch through a wall. */
#pragma once

#include "bake/receivers.h"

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

/* One worker's. The caller fills `places`, whose triangles share a view, and reads `light`. */
typedef struct pl_sketching {
    pl_place places[PL_TILE_SIZE];
    uint32_t count;
    rgba light[PL_TILE_SIZE]; /* irradiance / pi of the lit sides, with the sun */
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

void pl_sketch_destroy(pl_sketch *sketch);
