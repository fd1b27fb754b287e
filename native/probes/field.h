/* A finished light field, and the look-up in it. core/light_field.py describes the arrays, and
 * shaders/probes.glsl has the same look-up. */
#pragma once

#include "base/job.h"
#include "base/simd.h"

enum { PL_EIGHTHS = -1, PL_LEAF = -2, PL_OUTSIDE = -3 };
enum { PL_TRACED, PL_MOVED, PL_BLENDED, PL_FILLED };
enum { PL_PACKED_FLOATS = 28 };

typedef struct pl_plane {
    vec3 normal;
    float offset;
} pl_plane;

typedef struct pl_field_node {
    int32_t kind; /* or the number of a wall */
    int32_t index;
} pl_field_node;

typedef struct pl_corners {
    uint32_t of[8];
} pl_corners;

typedef struct pl_parents {
    uint32_t of[4];
} pl_parents;

/* The centre, then each unit axis and half the size along it. */
typedef struct pl_volume {
    double rows[4][4];
} pl_volume;

typedef struct pl_world_point {
    double of[3];
} pl_world_point;

typedef struct pl_field {
    pl_world_point low;
    double size;
    const pl_volume *volumes;
    const pl_field_node *nodes;
    const pl_plane *walls;
    const pl_corners *corners;
    uint32_t volume_count, node_count, wall_count, leaf_count;
} pl_field;

typedef struct pl_look_up {
    const float *rows; /* `width` floats for each probe */
    uint32_t probe_count, width;
    const pl_world_point *points;
    const vec3 *normals; /* if not NULL, the rows are packed harmonics, and each point finds a colour */
    uint32_t count;
    float *found;
} pl_look_up;

/* Fails, rather than read out of bounds, on a field that is damaged. */
bool pl_field_look_up(pl_job *job, const pl_field *field, const pl_look_up *look_up);

PL_INLINE float pl_height(pl_plane plane, vec3 point)
{
    return v3_dot(plane.normal, point) + plane.offset;
}

PL_INLINE vec3 pl_corner_place(uint32_t corner)
{
    return (vec3){(float)(corner >> 2), (float)(corner >> 1 & 1), (float)(corner & 1)};
}

PL_INLINE float pl_corner_weight(uint32_t corner, vec3 place)
{
    return (corner & 4 ? place.x : 1 - place.x) * (corner & 2 ? place.y : 1 - place.y) *
           (corner & 1 ? place.z : 1 - place.z);
}
