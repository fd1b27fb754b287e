/* What an eye would see of the baked scene, for cubemaps and for measuring rooms. */
#pragma once

#include "probes/probe.h"

/* Every eye looks along every direction. Results go by eye, then direction. */
typedef struct pl_sight {
    const vec3 *eyes, *directions;
    uint32_t eye_count, direction_count;
    vec3 *radiance;   /* lamps are not seen, and emissive surfaces are */
    float *distances; /* instead, if that is NULL: to the nearest opaque surface, or infinite */
} pl_sight;

/* Adds to `rays`. */
bool pl_look_around(pl_job *job, const pl_solver *solver, const pl_sight *sight, uint64_t *rays);
