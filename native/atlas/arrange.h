/* Charts -> pages. No texel lies within the bilinear footprint of two charts. */
#pragma once

#include "atlas/unwrap.h"

enum { PL_SMALLEST_PAGE = 16, PL_LARGEST_PAGE = 8192 };

typedef struct pl_copy_place {
    pl_metric turn; /* with `shift`, from the mesh's own space to the world */
    vec3 shift;
    float scale; /* 1 or more: its texels along each axis, over those that the densities give */
} pl_copy_place;

typedef struct pl_arrange_def {
    uint32_t page_size;
    uint32_t mesh_count;
    uint32_t triangle_count;
    uint32_t chart_count;
    uint32_t copy_count;
    const uint32_t *triangle_starts; /* for each mesh, and one more */
    const uint32_t *copy_starts;     /* for each mesh, and one more */
    const uint8_t *is_kept;          /* for each mesh: its one chart is only scaled and moved */
    const pl_copy_place *copies;
    const pl_chart *charts;
    const float *densities; /* for each chart: texels to a unit of its UVs */
    const uint32_t *chart_of_triangles;
    const uint32_t *faces; /* for each triangle: a run of equal numbers is a face */
    const vec2 *uvs;       /* for each corner */
} pl_arrange_def;

/* A part's UVs lie on its page at uv * scale + offset. */
typedef struct pl_placement {
    double page;
    double scale[2];
    double offset[2];
} pl_placement;

typedef struct pl_arrangement {
    /* The caller's arrays: */
    vec2 *uvs;             /* for each corner, 0 to 1 within its part */
    uint32_t *parts;       /* for each triangle, counted within its mesh */
    uint32_t *part_counts; /* for each mesh */
    float *density_shares; /* for each chart: the least that any of its faces got of what was asked */
    /* From `memory`, which the caller frees, also after a failure: */
    pl_placement *placements; /* for each copy, for each part */
    uint32_t placement_count;
    uint32_t (*page_sizes)[2];
    uint32_t page_count;
    pl_arena memory;
} pl_arrangement;

/* Checks `def`. A mesh with one copy is laid straight on the pages. Any other is first packed into parts,
 * which each of its copies places whole. */
bool pl_arrange(pl_job *job, const pl_arrange_def *def, pl_arrangement *out);
