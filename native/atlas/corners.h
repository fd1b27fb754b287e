/* Which triangle corners of a mesh may share a value of light. */
#pragma once

#include "atlas/tangents.h"

/* Arrays of corners have three rows for each triangle. */
typedef struct pl_corners_def {
    uint32_t vertex_count, corner_count;
    const vec3 *positions;
    const uint32_t *vertices;   /* of corners */
    const vec3 *normals;        /* of corners */
    const pl_tangent *tangents; /* of corners */
} pl_corners_def;

/* Corners at one place with one normal are a point, and share their flat light. Those of a point that have
 * one tangent frame too are a row, and share their basis values. Both are numbered from 0, for each corner.
 */
bool pl_number_corners(pl_job *job, const pl_corners_def *def, uint32_t *points, uint32_t *rows);
