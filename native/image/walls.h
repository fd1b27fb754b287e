/* Bilinear filtering reaches a texel beyond the point that it shades, and so through any wall that
 * stands between two texels. This gives the texels along a wall the values that do no harm there. */
#pragma once

#include "atlas/texel_links.h"
#include "image/image.h"

/* Writes each texel's light to its pixel. `back_shares` holds, for each texel, the share of its rays
 * that hit the back of a face. */
bool pl_paint_texels(pl_job *job, const pl_texels *texels, const rgba *light, const float *back_shares,
                     pl_image image);
