/* Convex solids, as lists of faces. */
#pragma once

#include "base/polygon.h"
#include "base/scratch.h"
#include "probes/field.h"

enum { PL_INNER_FACE = 6 };

typedef struct pl_convex_face {
    pl_polygon polygon;
    pl_plane plane; /* the solid is in front */
    uint32_t side;  /* of the unit cube: +X, -X, +Y, -Y, +Z, -Z; or PL_INNER_FACE */
} pl_convex_face;

typedef struct pl_convex {
    pl_convex_face *faces;
    uint32_t count;
} pl_convex;

PL_INLINE pl_plane pl_flipped(pl_plane plane)
{
    return (pl_plane){v3_scale(plane.normal, -1), -plane.offset};
}

/* The part in front of the plane. It has no corners if less than a triangle is left. */
pl_polygon pl_polygon_in_front(const pl_polygon *polygon, pl_plane plane);

/* These two have no faces if the job fails. */
pl_convex pl_unit_cube(pl_scratch *scratch);
pl_convex pl_convex_in_front(pl_scratch *scratch, pl_convex solid, pl_plane plane);

/* The volume, and in `centre` the centre of mass. */
float pl_convex_volume(pl_convex solid, vec3 *centre);
