/* Smaller copies of a page, in which no chart takes light from another.
 *
 * From level 1 on, each pixel of the page lies wholly between four texel centres, and a bilinear look-up
 * inside it reads just those. So a texel that is the mean of the covered pixels which read it holds one
 * chart's light, provided that the layout lets only one chart read it. */
#pragma once

#include "base/job.h"
#include "base/vector.h"

typedef struct pl_coverage {
    uint32_t *charts; /* for each pixel, rows bottom-up: 0, or a number for the chart that lies on it */
    uint32_t width, height;
} pl_coverage;

/* `corners` are in pixels, three for each triangle. Triangles that share a corner are one chart.
 * Lowers `levels` to the number of levels below the page in which no two charts read one texel. */
bool pl_cover_page(pl_job *job, const vec2 *corners, uint32_t triangle_count, pl_coverage coverage,
                   uint32_t *levels);

/* `page` and `smaller` are RGBA. The sides of the page must be multiples of 2^level, and level 1 or more. */
bool pl_shrink_page(pl_job *job, pl_coverage coverage, const float *page, uint32_t level, float *smaller);
