/* Ray queries. Callers fill in origin, direction and distance, and learn nothing of Embree. */
#pragma once

#include "scene/surface.h"

/* One worker's access to the scene. */
typedef struct pl_tracer {
    const pl_scene *scene;
    pl_view view;
    uint64_t rays; /* traced so far */
} pl_tracer;

PL_INLINE void pl_aim(pl_ray *ray, vec3 origin, vec3 direction, float distance)
{
    ray->origin = origin;
    ray->direction = direction;
    ray->distance = distance;
}

PL_INLINE void pl_aim_lane(pl_packet *packet, uint32_t lane, vec3 origin, vec3 direction, float distance)
{
    v3_set_lane(&packet->origin, lane, origin);
    v3_set_lane(&packet->direction, lane, direction);
    packet->distance[lane] = distance;
}

/* Finds where light paths stop; `triangle` is PL_NONE for the sky. Each see-through surface stops a
 * ray by chance, or else tints it. */
void pl_trace_bounces(pl_tracer *tracer, pl_packet *packet);
vec3 pl_trace_bounce(pl_tracer *tracer, pl_ray *ray);

/* Finds how much of a lamp's light comes through, as the tint. Idle lanes get black. */
void pl_trace_shadows(pl_tracer *tracer, pl_packet *packet, uint32_t shadow_link);
vec3 pl_trace_shadow(pl_tracer *tracer, pl_ray *ray, uint32_t shadow_link);

/* Finds the nearest opaque surface, or with `any` the nearest of any kind. */
void pl_trace_walls(pl_tracer *tracer, pl_packet *packet, bool any);
bool pl_trace_wall(pl_tracer *tracer, pl_ray *ray, bool any);

bool pl_wall_between(pl_tracer *tracer, vec3 from, vec3 to);

/* The same for a bounce ray: faster, and not watertight. */
bool pl_bounce_stops_between(pl_tracer *tracer, vec3 from, vec3 to);

/* Whether the view has this triangle at all: of each model, it has one level of detail. */
bool pl_view_holds(const pl_scene *scene, pl_view view, uint32_t triangle);

void pl_lane_to_ray(const pl_packet *packet, uint32_t lane, pl_ray *ray);

PL_INLINE bool pl_hits_back(const pl_scene *scene, uint32_t triangle, vec3 direction)
{
    return v3_dot(scene->surfaces[triangle].facing, direction) > 0;
}
