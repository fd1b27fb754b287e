/* Half-Life 2's three directions, in the tangent frame that normal maps use. */
#pragma once

#include "scene/surface.h"

enum { PL_BASIS = 3 };

/* The bitangent is handedness * cross(normal, tangent). */
typedef struct pl_frame {
    vec3 tangent;
    float handedness;
} pl_frame;

/* `normal` is that of the place's spot. A back has the tangent and the bitangent of its front. */
PL_INLINE pl_frame pl_frame_at(const pl_scene *scene, pl_place place, vec3 normal)
{
    pl_frame frame = {.handedness = 1};
    if (scene->tangents) {
        const pl_tangents *own = &scene->tangents[place.triangle];
        vec3 tangent = pl_interpolate(own->corners, place.weights);
        frame.tangent = v3_step(tangent, normal, -v3_dot(tangent, normal));
        frame.handedness = copysignf(1, v3_dot(normal, scene->surfaces[place.triangle].facing)) * own->sign;
    }
    if (!(v3_dot(frame.tangent, frame.tangent) > 1e-12f)) {
        vec3 unused;
        v3_frame(normal, &frame.tangent, &unused);
    }
    frame.tangent = v3_unit(frame.tangent);
    return frame;
}

/* Below this cosine to the normal, light counts for less along the basis than it should. Otherwise one
 * grazing ray could outweigh all others. */
#define PL_GRAZING 0.05f

/* What an even sky of 1 gives each basis vector: (1 + its cosine to the normal) / 2. */
#define PL_EVEN_BASIS 0.78867513f

/* What light from `direction` gives each basis vector, over what it gives the normal. */
PL_INLINE vec3 pl_basis_ratios(vec3 normal, pl_frame frame, vec3 direction)
{
    float x = 0.40824829f * v3_dot(direction, frame.tangent);
    float y = 0.70710678f * frame.handedness * v3_dot(direction, v3_cross(normal, frame.tangent));
    float cosine = v3_dot(direction, normal);
    float z = 0.57735027f * cosine;
    return v3_scale((vec3){pl_max(z + 2 * x, 0), pl_max(z - x + y, 0), pl_max(z - x - y, 0)},
                    1 / pl_max(cosine, PL_GRAZING));
}

/* How the basis of one frame maps to that of its neighbour. It is symmetric in V, so a mirror there
 * swaps two values; after any other turn, the values of one say little of the other's. */
typedef enum pl_turn { PL_SAME_FRAME, PL_MIRRORED_IN_V, PL_UNRELATED } pl_turn;

/* Tangents count as one within 35 degrees, beyond which the unwrapper cuts. */
#define PL_SAME_TANGENT 0.819f

PL_INLINE pl_turn pl_turn_between(pl_frame from, pl_frame to)
{
    if (v3_dot(from.tangent, to.tangent) < PL_SAME_TANGENT)
        return PL_UNRELATED;
    return from.handedness == to.handedness ? PL_SAME_FRAME : PL_MIRRORED_IN_V;
}

PL_INLINE pl_turn pl_turn_after(pl_turn first, pl_turn second)
{
    return first == PL_UNRELATED || second == PL_UNRELATED ? PL_UNRELATED : (pl_turn)(first ^ second);
}

/* Which of the neighbour's basis vectors is this one. */
PL_INLINE uint32_t pl_turned(pl_turn turn, uint32_t vector)
{
    return turn == PL_MIRRORED_IN_V && vector ? PL_BASIS - vector : vector;
}

/* Scales each colour channel so that the mean of the three is the flat light. */
PL_INLINE void pl_fit_basis(rgba flat, rgba basis[PL_BASIS])
{
    /* The even share decides where the three are black. */
    rgba even = rgba_step(rgba_grey(1e-30f), flat, 1e-6f);
    rgba sum = {0};
    for (uint32_t i = 0; i < PL_BASIS; i++) {
        basis[i] = rgba_add(rgba_clamp(basis[i], 0, 1e30f), even);
        sum = rgba_add(sum, basis[i]);
    }
    rgba factor = {.r = flat.r / sum.r, .g = flat.g / sum.g, .b = flat.b / sum.b, .a = 0};
    for (uint32_t i = 0; i < PL_BASIS; i++)
        basis[i] = rgba_mul(basis[i], rgba_scale(factor, PL_BASIS));
}
