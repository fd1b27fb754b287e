/* Finds the vertices that are one point, since real meshes arrive cut apart at every UV and normal seam. */
#pragma once

#include "base/scratch.h"
#include "base/vector.h"

/* Makes each of `corners`, three for each triangle, the first of the `points` at its place. Points that
 * differ by rounding are at one place too, unless that would change the shape of an edge. */
bool pl_weld(const pl_scratch *outer, const vec3 *points, uint32_t point_count, uint32_t *corners,
             uint32_t corner_count);
