/* A wavelet filter over the links between texels: it follows the surface in the world, across charts
 * and never through walls.
 *
 * The light is split into details of doubling size, along each axis of the page. Each detail is kept
 * in the measure that it stands out from the noise around it (Wiener's gain). So contact shadows stay,
 * light without noise passes unchanged, and the result converges as rays are added. Once the gains are
 * set the filter is linear. */
#pragma once

#include "atlas/texel_links.h"

/* `light` holds the mean of two independent halves, and in alpha half the difference of their
 * brightness. Details up to 2^levels texels wide are filtered, in place. */
bool pl_denoise(pl_job *job, const pl_texel_links *links, uint32_t count, uint32_t levels, rgba *light);
