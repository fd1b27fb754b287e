#include "bake/quality.h"

pl_quality pl_quality_of(uint32_t level)
{
    const pl_quality qualities[PL_QUALITIES] = {
        {
            .patch_texels = 7,
            .patch_links = 16,
            .patch_direct =
                {.groups = 24, .samples = 64, .most_samples = 8, .most_refined = 8, .tolerance = INFINITY},
            .texel_spots = 4,
            .direct = {.groups = 32, .samples = 20, .most_samples = 1, .most_refined = 2, .tolerance = 0.1f},
            .gather = {.pilot_rays = 1, .rays = 2.5f, .most_rays = 8, .path = {0, 0, false}},
            .occlusion_rays = 3,
            .seam_sweeps = 4,
        },
        {
            .patch_texels = 3,
            .patch_links = 32,
            .patch_direct =
                {.groups = 32, .samples = 256, .most_samples = 8, .most_refined = 8, .tolerance = INFINITY},
            .texel_spots = 16,
            .direct = {.groups = 48, .samples = 64, .most_samples = 8, .most_refined = 8, .tolerance = 0.02f},
            .edge_passes = 7,
            .gather = {.pilot_rays = 4, .rays = 22, .most_rays = 128, .path = {0.1f, 1, true}},
            .occlusion_rays = 12,
            .seam_sweeps = 16,
        },
        {
            .patch_texels = 2,
            .patch_links = 64,
            .patch_direct =
                {.groups = 64, .samples = 1024, .most_samples = 8, .most_refined = 8, .tolerance = INFINITY},
            .texel_spots = 16,
            .direct =
                {.groups = 96, .samples = 512, .most_samples = 8, .most_refined = 16, .tolerance = 0.005f},
            .edge_passes = 15,
            .gather = {.pilot_rays = 16, .rays = 320, .most_rays = 1280, .path = {0.3f, 1, true}},
            .occlusion_rays = 64,
            .seam_sweeps = 32,
        },
    };
    return qualities[level];
}
