/* Triangles on the unit sphere, without branches or calls of trigonometric functions. */
#pragma once

#include "light/sampling.h"

/* The vector (cos, sin) of half the triangle's solid angle, unnormalised (Van Oosterom and Strackee). */
PL_INLINE vec2 pl_half_solid_angle(vec3 a, vec3 b, vec3 c)
{
    return (vec2){1 + v3_dot(a, b) + v3_dot(a, c) + v3_dot(b, c),
                  fabsf(v3_dot(a, v3_cross(v3_sub(b, a), v3_sub(c, a))))};
}

PL_INLINE float pl_solid_angle(vec3 a, vec3 b, vec3 c)
{
    /* Adding its length to x halves a vector's angle. Behind the origin that would cancel, so the
     * first halving takes a parallel vector there. */
    vec2 half = pl_half_solid_angle(a, b, c);
    float sum = v2_length(half) + fabsf(half.x);
    float behind = 0.5f - copysignf(0.5f, half.x);
    vec2 part = {(1 - behind) * sum + behind * half.y, (1 - behind) * half.y + behind * sum};
    part.x += v2_length(part);
    float t = part.y / (part.x + v2_length(part) + 1e-30f);
    /* Taylor series of the arc tangent, good to 1e-5 within an eighth of pi. */
    float squared = t * t;
    return 16 * t * (1 + squared * (-1 / 3.0f + squared * (1 / 5.0f + squared * (-1 / 7.0f + squared / 9))));
}

PL_INLINE vec2 pl_twice_the_angle(vec2 unit)
{
    return (vec2){unit.x * unit.x - unit.y * unit.y, 2 * unit.x * unit.y};
}

/* Arvo's two steps, in Peters' form. The first finds the point of the arc from `a` to `c` that cuts off
 * `solid_angle`; the second goes towards it from `b`. Even in `solid_angle` and `u`, the result is too. */
PL_INLINE vec3 pl_sample_spherical_triangle(vec3 a, vec3 b, vec3 c, float solid_angle, float u)
{
    vec2 cut = pl_twice_the_angle(pl_twice_the_angle(pl_turned_by(solid_angle / 8)));
    vec2 whole = pl_half_solid_angle(a, b, c);
    float weight = 1 + v3_dot(a, b);
    vec3 mirror =
        v3_unit(v3_step(v3_scale(a, whole.y * cut.x - (whole.x - weight) * cut.y), c, weight * cut.y));
    vec3 end = v3_sub(v3_scale(mirror, 2 * v3_dot(a, mirror)), a);

    vec3 chord = v3_sub(end, b);
    float most = 0.5f * v3_dot(chord, chord);
    float versine = u * most;
    vec3 across = v3_unit(v3_step(chord, b, most));
    return v3_step(v3_scale(b, 1 - versine), across, sqrtf(pl_max(versine * (2 - versine), 0)));
}
