/* Extends the charts into the empty pixels around them, which filtered look-ups reach. */
#pragma once

#include "atlas/texels.h"
#include "image/image.h"

/* Goes by the texels, never by colour: black is a value too. */
bool pl_fill_gutters(pl_job *job, const pl_texels *texels, pl_image image);

/* Whether a bilinear look-up on one of the texel's triangles reads the pixel. */
bool pl_texel_reaches(const pl_texels *texels, const pl_texel *texel, uint32_t x, uint32_t y);
