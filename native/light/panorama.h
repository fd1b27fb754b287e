/* Blender's layout of a panorama: rows from straight down to straight up, +x in the middle. */
#pragma once

#include "base/vector.h"

PL_INLINE vec2 pl_panorama_uv(vec3 direction)
{
    return (vec2){0.5f - atan2f(direction.y, direction.x) / (2 * PL_PI),
                  pl_min(0.5f + asinf(pl_clamp(direction.z, -1, 1)) / PL_PI, 0.99999f)};
}

/* A direction is (heading.x * rise.x, heading.y * rise.x, rise.y). */
PL_INLINE vec2 pl_panorama_heading(float u)
{
    return (vec2){cosf((0.5f - u) * 2 * PL_PI), sinf((0.5f - u) * 2 * PL_PI)};
}
PL_INLINE vec2 pl_panorama_rise(float v)
{
    return (vec2){sinf(v * PL_PI), -cosf(v * PL_PI)};
}
PL_INLINE vec3 pl_panorama_direction(vec2 heading, vec2 rise)
{
    return (vec3){heading.x * rise.x, heading.y * rise.x, rise.y};
}
