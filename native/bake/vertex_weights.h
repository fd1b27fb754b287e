/* What each cell counts for in the fit. */
#pragma once

#include "atlas/groups.h"
#include "bake/cells.h"

/* The cells of some triangles, once they are lit. */
typedef struct pl_lit_cells {
    const pl_scene *scene;
    pl_cells cells;
    pl_received *received;
    const uint32_t *points; /* three for each triangle */
    pl_groups corners_of_points;
    float mean; /* of the cells' brightness; above 0 */
    float dark; /* a brightness below which differences do not show */
} pl_lit_cells;

/* Fills a weight for each cell, by unit of area. That of a buried cell is negative, and tiny. */
bool pl_weigh_cells(pl_job *job, const pl_lit_cells *lit, float *weights);

/* The weights of its triangle's corners at a cell's middle. */
PL_INLINE void pl_cell_shares(const pl_cells *cells, uint32_t cell, float shares[3])
{
    vec2 weights = cells->samples[cell].middle.weights;
    shares[0] = 1 - weights.x - weights.y;
    shares[1] = weights.x;
    shares[2] = weights.y;
}

PL_INLINE float pl_cell_area(const pl_scene *scene, const pl_cells *cells, uint32_t triangle)
{
    uint32_t count = cells->firsts[triangle + 1] - cells->firsts[triangle];
    return scene->surfaces[cells->cut.triangles[triangle]].area / (float)pl_max_u32(count, 1);
}
