/* The world, in two parts: its few bright peaks become lamps, and rays that escape read the rest. */
#pragma once

#include "light/lamp.h"

enum { PL_SKY_SIDE = 48, PL_SKY_CELLS = 2 * PL_SKY_SIDE * PL_SKY_SIDE, PL_MOST_PEAKS = 12 };

typedef struct pl_panorama {
    const vec3 *radiance;
    uint32_t width, height;
} pl_panorama;

typedef struct pl_sky {
    rgba radiance[PL_SKY_CELLS];
    pl_lamp peaks[PL_MOST_PEAKS];
    vec3 peak_directions[PL_MOST_PEAKS][PL_PEAK_DIRECTIONS];
    uint32_t peak_count;
} pl_sky;

/* `sky` starts zeroed. */
bool pl_sky_build(pl_job *job, pl_panorama panorama, pl_sky *sky);

/* Half an octahedron on a square for each hemisphere, so that no cell straddles the horizon. */
PL_INLINE uint32_t pl_sky_cell(vec3 direction)
{
    float scale = 1 / (fabsf(direction.x) + fabsf(direction.y) + fabsf(direction.z));
    float half = 0.5f * PL_SKY_SIDE;
    float x = pl_clamp(half + half * scale * (direction.x + direction.y), 0, PL_SKY_SIDE - 1);
    float y = pl_clamp(half + half * scale * (direction.x - direction.y), 0, PL_SKY_SIDE - 1);
    return (uint32_t)((int32_t)x + PL_SKY_SIDE * (int32_t)y +
                      (direction.z < 0 ? PL_SKY_SIDE * PL_SKY_SIDE : 0));
}
