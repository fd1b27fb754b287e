/* From the unit square to discs and directions, without branches or trigonometry. */
#pragma once

#include "base/simd.h"

/* Cosine and sine by Taylor series, good to 4e-7 within a quarter of pi. */
PL_INLINE vec2 pl_turned_by(float angle)
{
    float squared = angle * angle;
    float sine = angle * (1 + squared * (-1 / 6.0f + squared * (1 / 120.0f - squared * (1 / 5040.0f))));
    float cosine =
        1 + squared * (-0.5f + squared * (1 / 24.0f + squared * (-1 / 720.0f + squared * (1 / 40320.0f))));
    return (vec2){cosine, sine};
}

/* Shirley and Chiu's concentric map: equal in area, and it keeps strata compact. */
PL_INLINE vec2 pl_sample_disc(vec2 u)
{
    float a = 2 * u.x - 1;
    float b = 2 * u.y - 1;
    bool is_wide = fabsf(a) > fabsf(b);
    float radius = is_wide ? a : b;
    float angle = (PL_PI / 4) * (is_wide ? b : a) / (radius == 0 ? 1 : radius);
    vec2 unit = pl_turned_by(angle);
    return (vec2){radius * (is_wide ? unit.x : unit.y), radius * (is_wide ? unit.y : unit.x)};
}

PL_INLINE vec3 pl_from_frame(vec3 tangent, vec3 bitangent, vec3 axis, vec2 across, float along)
{
    return v3_step(v3_step(v3_scale(axis, along), tangent, across.x), bitangent, across.y);
}

PL_INLINE vec3 pl_around(vec3 axis, vec2 across, float along)
{
    vec3 tangent;
    vec3 bitangent;
    v3_frame(axis, &tangent, &bitangent);
    return pl_from_frame(tangent, bitangent, axis, across, along);
}

/* Lifts a point of the unit disc onto the hemisphere, which gives the pdf cos / pi. */
PL_INLINE float pl_height_over(vec2 disc)
{
    return sqrtf(pl_max(1 - v2_dot(disc, disc), 0));
}

/* Cosine-weighted within the angle whose sine is `sine`: the pdf is cos / (pi sine^2). */
PL_INLINE vec3 pl_sample_cosine(vec3 axis, float sine, vec2 u)
{
    vec2 disc = v2_scale(pl_sample_disc(u), sine);
    return pl_around(axis, disc, pl_height_over(disc));
}

/* Uniform within the cone whose 1 - cos is `versine`: the pdf is 1 / (2 pi versine). */
PL_INLINE vec3 pl_sample_cone(vec3 axis, float versine, vec2 u, float *sample_versine)
{
    vec2 disc = pl_sample_disc(u);
    *sample_versine = versine * v2_dot(disc, disc);
    return pl_around(axis, v2_scale(disc, sqrtf(versine * (2 - *sample_versine))), 1 - *sample_versine);
}

/* From -1 to 1, with the pdf 1 - |x|. */
PL_INLINE float pl_sample_tent(float u)
{
    return copysignf(1 - sqrtf(pl_max(1 - fabsf(2 * u - 1), 0)), u - 0.5f);
}

/* Its inverse: the share of the tent that lies below x. */
PL_INLINE float pl_tent_share(float x)
{
    return 0.5f + x - 0.5f * x * fabsf(x);
}
