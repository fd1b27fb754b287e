#include "bake/quality.h"

pl_quality pl_quality_of(uint32_t level)
{
    (void)level;
    return (pl_quality){
        .patch_texels = 6,
        .patch_links = 128,
        .patch_direct =
            {.groups = 32, .samples = 32, .most_samples = 8, .most_refined = 8, .tolerance = 0.1f},
        .texel_spots = 16,
        .direct = {.groups = 48, .samples = 64, .most_samples = 4, .most_refined = 16, .tolerance = 0.02f},
        .gather = {.pilot_rays = 6, .rays = 32, .most_rays = 128, .path = {0.5f, 1}},
        .seam_sweeps = 16,
    };
}
