/* One cell of a light field, cut along the planes of its walls into convex regions. Regions that reach each
 * other through the air form a part, and each part has probes of its own at the cell's corners. */
#pragma once

#include "base/scratch.h"
#include "probes/field.h"
#include "scene/trace.h"

enum { PL_NO_PART = 255, PL_MIXED_PARTS = 254, PL_DOOR_POINTS = 4, PL_DOUBTS = 4 };

/* A cell's place. Everything else here is in its own coordinates, 0 to 1. */
typedef struct pl_cube {
    vec3 low;
    float width;
} pl_cube;

typedef struct pl_cut_node {
    pl_plane wall;
    vec3 anchor;      /* of a region: a point well within it */
    float volume;     /* of a region that is not buried; otherwise 0 */
    uint8_t children; /* behind the wall, then in front; 0 for a region */
    uint8_t part;     /* of all the regions below. A buried one has that of the nearest air in the cell */
} pl_cut_node;

/* Where a region meets a side of the cell: +X, -X, +Y, -Y, +Z or -Z. */
typedef struct pl_door {
    vec3 points[PL_DOOR_POINTS]; /* just beyond the side */
    uint8_t region, side;
} pl_door;

/* Points before surfaces that a wide cell has no wall for. A whole room may hide among those. */
typedef struct pl_doubts {
    vec3 places[PL_DOUBTS];
    uint32_t count;
} pl_doubts;

typedef struct pl_cut {
    const pl_cut_node *nodes; /* the root is first */
    const pl_door *doors;
    uint32_t node_count, door_count;
    uint32_t part_count; /* 0: the cell is buried */
    bool has_surfaces;
    bool is_crowded; /* with more walls than a cut may have */
    pl_doubts doubts;
} pl_cut;

/* The cut's arrays go in `arena`. */
bool pl_cut_cube(pl_tracer *tracer, pl_scratch *scratch, pl_cube cube, const uint32_t *triangles,
                 uint32_t count, pl_arena *arena, pl_cut *cut);

/* Whether two points see each other by way of a third. It is false for a third that lies on a wall. */
bool pl_air_joins(pl_tracer *tracer, vec3 first, vec3 between, vec3 second, float cell_width);

PL_INLINE vec3 pl_from_cube(pl_cube cube, vec3 place)
{
    return v3_step(cube.low, place, cube.width);
}

PL_INLINE const pl_cut_node *pl_region_at(const pl_cut_node *nodes, vec3 place)
{
    const pl_cut_node *node = nodes;
    while (node->children)
        node = &nodes[node->children + (pl_height(node->wall, place) >= 0)];
    return node;
}
