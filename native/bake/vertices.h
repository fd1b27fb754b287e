/* Vertex light: the values whose interpolation comes nearest to the light over the faces.
 * docs/vertex-light.md describes the method. */
#pragma once

#include "bake/cells.h"

/* Where rows of light go. */
typedef struct pl_vertex_rows {
    uint32_t count;
    vec3 (*values)[PL_BASIS];
    float *sun_visibility;
} pl_vertex_rows;

/* Of one triangle: its open area, and the sum over that of the fit's error as a share of the light. */
typedef struct pl_misfit {
    float area, error;
} pl_misfit;

typedef struct pl_vertices_def {
    pl_cut_triangles cut;
    float cell_width;
    const uint32_t *points, *rows; /* three for each triangle; see pl_number_corners */
    /* What each cell counts for, by the light that it had when `reweighs` was last set. With the same
     * weights, the lights of several sets of lamps add up. Negative if it is buried. */
    float *weights;
    uint32_t weight_count;
    bool reweighs;
    pl_misfit *misfits; /* for each triangle; filled if `reweighs` */
} pl_vertices_def;

/* Checks `def`. Adds to `rays`. */
bool pl_bake_vertices(pl_job *job, const pl_solver *solver, const pl_wish *wish, const pl_vertices_def *def,
                      pl_vertex_rows out, uint64_t *rays);

PL_INLINE void pl_set_vertex_row(pl_vertex_rows out, const pl_wish *wish, uint32_t row,
                                 const rgba basis[PL_BASIS], float sun_visibility)
{
    for (uint32_t i = 0; i < PL_BASIS; i++)
        out.values[row][i] = (vec3){basis[i].r, basis[i].g, basis[i].b};
    out.sun_visibility[row] = wish->flags & PL_WISH_SUN_APART ? pl_clamp(sun_visibility, 0, 1) : 1;
}
