/* What draft, default and final mean. */
#pragma once

#include "light/gather.h"

typedef struct pl_quality {
    float patch_texels;   /* a patch's width */
    uint32_t patch_links; /* of a whole patch */
    pl_direct_effort patch_direct;
    uint32_t texel_spots;
    pl_direct_effort direct;
    uint32_t edge_passes; /* more passes of direct light, from other spots, on the edges of shadows */
    pl_gather_effort gather;
    uint32_t occlusion_rays; /* for each half */
    uint32_t seam_sweeps;
} pl_quality;

enum { PL_QUALITIES = 3 };

pl_quality pl_quality_of(uint32_t level);
