/* Splits a cell along the planes of the surfaces in it, the largest first. It traces no rays. */
#pragma once

#include "probes/convex.h"
#include "probes/cut.h"

/* A buried region may be split once more, between the air on its two sides. */
enum { PL_MOST_WALLS = 40, PL_MOST_CUT_NODES = 4 * PL_MOST_WALLS + 3 };

typedef struct pl_regions {
    pl_cut_node nodes[PL_MOST_CUT_NODES];
    pl_convex solids[PL_MOST_CUT_NODES];
    uint32_t count;
    bool has_surfaces, is_crowded;
    pl_doubts doubts;
} pl_regions;

/* Sets each node's wall and children, and each region's solid. */
bool pl_find_regions(const pl_scene *scene, pl_scratch *scratch, pl_cube cube, const uint32_t *triangles,
                     uint32_t count, pl_regions *regions);
