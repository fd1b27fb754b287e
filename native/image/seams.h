/* Makes the bilinear values agree on both sides of every seam: at the cuts of an unwrap, between
 * objects, and between pages. */
#pragma once

#include "atlas/texel_links.h"
#include "image/image.h"

/* Changes `pages[texels->page]`, whose gutters are filled. Earlier pages are only read, and later ones
 * not even that: a finished page never changes. */
bool pl_stitch_seams(pl_job *job, const pl_texels *texels, const pl_image *pages, uint32_t sweeps);
