/* The MikkTSpace frame, in which normal maps are drawn and directional light is baked. */
#pragma once

#include "base/job.h"
#include "base/vector.h"

/* Arrays of corners have three rows for each triangle. */
typedef struct pl_tangents_def {
    uint32_t vertex_count, triangle_count;
    const vec3 *positions;
    const uint32_t *vertices; /* of corners */
    const uint32_t *loops;    /* of corners: the triangles of one face share theirs */
    const uint32_t *faces;    /* of triangles, which lie together face by face */
    const vec3 *normals;      /* of corners */
    const vec2 *uvs;          /* of corners */
} pl_tangents_def;

typedef struct pl_tangent {
    vec3 along_u; /* of length 1, and perpendicular to the normal */
    float sign;   /* the bitangent is sign * cross(normal, along_u); equal within a face */
} pl_tangent;

/* Fills a row for each corner. Where the UVs have no area, the frame depends on the normal alone. */
bool pl_find_tangents(pl_job *job, const pl_tangents_def *def, pl_tangent *tangents);
