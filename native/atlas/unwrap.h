/* Meshes -> charts. Nothing here depends on the texel size, or on the number of threads. */
#pragma once

#include "atlas/surface.h"

/* Lengths are those of the mesh after its metric. */
typedef struct pl_chart {
    uint32_t mesh;
    uint32_t face_count;
    uint32_t is_sealed; /* in all its triangles */
    float area;
    vec2 size;   /* its UVs run from 0 to this */
    vec3 centre; /* in the mesh's own space */
} pl_chart;

typedef struct pl_charts {
    uint32_t count;
    pl_chart *charts;       /* room for one a triangle; those of a mesh come together */
    uint32_t *of_triangles; /* the chart of each */
    vec2 *uvs;              /* for each corner */
} pl_charts;

/* Fills the arrays of `charts`, and sets its count. `is_sealed` has a flag for each triangle. A collapsed
 * face lies at one point of a chart near it. */
bool pl_unwrap(pl_job *job, const pl_meshes *meshes, const uint8_t *is_sealed, pl_charts *charts);
