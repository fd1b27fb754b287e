/* Meshes as connected surfaces: welded by position, and with each edge told to be soft or a crease. */
#pragma once

#include "atlas/groups.h"
#include "base/vector.h"

/* Rows of a 3 x 3 matrix. */
typedef struct pl_metric {
    vec3 rows[3];
} pl_metric;

/* Many meshes, one after another. Corner k of triangle t is 3t + k, and so is the edge that starts there. */
typedef struct pl_meshes {
    uint32_t mesh_count;
    uint32_t vertex_count;
    uint32_t triangle_count;
    const uint32_t *vertex_starts;   /* for each mesh, and one more */
    const uint32_t *triangle_starts; /* for each mesh, and one more */
    const pl_metric *metrics;        /* for each mesh: from its own space to the one where lengths count */
    const vec3 *positions;
    const uint32_t *vertices;   /* for each corner, counted from the start of its mesh */
    const uint32_t *loops;      /* for each corner: those of one face with equal numbers get one UV */
    const vec3 *normals;        /* for each corner, for shading */
    const float (*tangents)[4]; /* for each corner, with the bitangent's sign; NULL if light is flat */
    const uint32_t *faces;      /* for each triangle: a run of equal numbers is a face */
} pl_meshes;

typedef enum pl_edge_kind {
    PL_EDGE_OPEN,   /* has no twin */
    PL_EDGE_INNER,  /* within a face */
    PL_EDGE_SOFT,   /* light is continuous across it */
    PL_EDGE_CREASE, /* its two sides must lie in different charts */
} pl_edge_kind;

typedef struct pl_surface {
    uint32_t triangle_count;
    vec3 *points;         /* for each vertex, through its mesh's metric */
    uint32_t *vertices;   /* for each corner: into `points`, and equal where corners are welded */
    uint32_t *loop_heads; /* for each corner: the first corner that must have the same UV */
    uint32_t *twins;      /* for each edge that is not open: the same edge, seen from its other side */
    uint8_t *edge_kinds;
    uint32_t *face_heads; /* for each triangle: the first triangle of its face */
    vec3 *face_normals; /* for each triangle; zero for a collapsed face, whose edges are all open or inner */
    float *areas;       /* for each triangle */
} pl_surface;

enum { PL_MAX_TRIANGLES = 1 << 29 };

/* Fails unless `starts`, which has count + 1 numbers, climbs from 0 to `total` in steps of 1 or more. */
bool pl_check_starts(pl_job *job, const char *name, const uint32_t *starts, uint32_t count, uint32_t total);

/* Checks the meshes, and builds their surface in `memory`. Vertices beyond all measure collapse their faces.
 */
bool pl_build_surface(pl_scratch *memory, const pl_meshes *meshes, pl_surface *surface);

PL_INLINE uint32_t pl_next_corner(uint32_t corner)
{
    return corner % 3 == 2 ? corner - 2 : corner + 1;
}

PL_INLINE vec3 pl_corner_point(const pl_surface *surface, uint32_t corner)
{
    return surface->points[surface->vertices[corner]];
}

PL_INLINE vec3 pl_edge_vector(const pl_surface *surface, uint32_t edge)
{
    return v3_sub(pl_corner_point(surface, pl_next_corner(edge)), pl_corner_point(surface, edge));
}

/* Whether one chart may lie on both sides of the edge. */
PL_INLINE bool pl_edge_joins(const pl_surface *surface, uint32_t edge)
{
    return surface->edge_kinds[edge] == PL_EDGE_INNER || surface->edge_kinds[edge] == PL_EDGE_SOFT;
}

PL_INLINE bool pl_is_collapsed(const pl_surface *surface, uint32_t triangle)
{
    return !(v3_dot(surface->face_normals[triangle], surface->face_normals[triangle]) > 0);
}

/* The triangle laid flat, with every length kept, anticlockwise. Returns its height over its longest edge. */
float pl_triangle_shape(const pl_surface *surface, uint32_t triangle, vec2 shape[3]);

/* Disjoint sets of the triangles that joining edges connect. A face is always in one set. */
uint32_t *pl_connected_triangles(pl_scratch *scratch, const pl_surface *surface);
