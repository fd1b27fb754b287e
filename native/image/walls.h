/* Bilinear filtering reaches a texel beyond the point that it shades, and so through any wall that
 * stands between two texels. This gives the texels along a wall the values that do no harm there. */
#pragma once

#include "atlas/texel_links.h"
#include "image/image.h"

/* Mends the painted image, and writes its validity. For each texel, `light` holds all of its light, which
 * is mended too, and `back_shares` the share of its rays that hit the back of a face. */
bool pl_mend_walls(pl_job *job, const pl_texels *texels, rgba *light, const float *back_shares,
                   pl_image image);
