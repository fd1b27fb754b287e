/* MI: the shadows and bounces within a height field that tiles. docs/relief.md derives the weights. */
#pragma once

#include "base/job.h"
#include "base/vector.h"

enum { PL_LARGEST_RELIEF = 16384 }; /* pixels along a side */

/* Rows run bottom-up. Every number is finite. */
typedef struct pl_relief_def {
    uint32_t width, height;
    const float *heights;
    const vec2 *slopes; /* of the shading normal: the rise along the tangent and along the bitangent */
    vec2 right, up;     /* from a pixel to its neighbours, in the tangent plane and the unit of `heights` */
    float albedo;
} pl_relief_def;

typedef struct pl_relief_texel {
    vec3 vector;
    float share; /* of a white sky's light */
} pl_relief_texel;

/* For each pixel, `weights` gets the three MI weights and their sum, and `normals` the bent normal and the
 * micro-occlusion. The result does not depend on the number of threads. */
bool pl_trace_relief(pl_job *job, const pl_relief_def *def, pl_relief_texel *weights,
                     pl_relief_texel *normals);

/* A mesh seen from above. x and y count pixels, whose centres lie at the halves. */
typedef struct pl_relief_mesh {
    const vec3 *positions;
    const uint32_t *vertices; /* three for each triangle */
    uint32_t vertex_count, triangle_count;
} pl_relief_mesh;

/* Raises each of `heights` to the highest surface over its pixel's centre. */
bool pl_raise_to_mesh(pl_job *job, const pl_relief_mesh *mesh, uint32_t width, uint32_t height,
                      float *heights);
