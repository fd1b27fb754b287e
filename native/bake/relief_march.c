#include "bake/relief_march.h"

/* From here on, a ray that runs up or down the image may pass half a pixel beside its line. */
enum { FAR_PIXELS = 32 };

static int32_t wrapped(float offset, uint32_t size)
{
    int32_t rest = (int32_t)offset % (int32_t)size;
    return rest < 0 ? rest + (int32_t)size : rest;
}

void pl_plan_relief_ray(const pl_relief_def *def, vec2 direction, float reach, float phase, uint32_t count,
                        pl_relief_step *steps)
{
    vec2 in_pixels = {v2_cross(direction, def->up), v2_cross(def->right, direction)};
    in_pixels = v2_scale(in_pixels, 1 / v2_cross(def->right, def->up));
    bool is_upright = fabsf(in_pixels.y) > fabsf(in_pixels.x);
    float pixels_per_length = pl_max(fabsf(in_pixels.x), fabsf(in_pixels.y));
    vec2 stride = {in_pixels.x / pixels_per_length, in_pixels.y / pixels_per_length};

    for (uint32_t k = 0; k < count; k++) {
        float pixels = (float)k + (k ? floorf(powf(reach, ((float)k + phase) / (float)count)) : 1);
        vec2 at = v2_scale(stride, pixels);
        bool goes_right = is_upright && pixels < FAR_PIXELS;
        vec2 first = {goes_right ? floorf(at.x) : roundf(at.x), floorf(at.y)};
        int32_t rows = 1;
        while (rows < PL_RELIEF_BAND && (float)(rows * FAR_PIXELS) <= pixels)
            rows *= 2;
        steps[k] = (pl_relief_step){.x = wrapped(first.x, def->width),
                                    .y = wrapped(first.y, def->height),
                                    .next_x = goes_right,
                                    .row_mask = rows - 1,
                                    .share = goes_right ? at.x - first.x : at.y - first.y,
                                    .nearness = pixels_per_length / pixels};
    }
}
