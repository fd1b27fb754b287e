/* A place on a triangle: where rays leave it, and what its material is there. */
#pragma once

#include "base/random.h"
#include "scene/scene.h"

typedef struct pl_place {
    uint32_t triangle;
    vec2 weights; /* of corners 1 and 2 */
} pl_place;

PL_INLINE uint32_t pl_place_seed(pl_place place)
{
    float within = pl_clamp(0.75f * place.weights.x + 0.25f * place.weights.y, 0, 1);
    return pl_hash2(place.triangle, (uint32_t)(within * 0x1p24f));
}

/* One side of a place. */
typedef struct pl_spot {
    vec3 position; /* clear of the surface and of its edges */
    vec3 normal;   /* for shading */
    vec3 facing;   /* the triangle's own normal */
    float bulge;   /* how far above it the smooth surface lies that the normals describe */
} pl_spot;

PL_INLINE vec3 pl_interpolate(const vec3 values[3], vec2 weights)
{
    return v3_step(v3_step(values[0], v3_sub(values[1], values[0]), weights.x), v3_sub(values[2], values[0]),
                   weights.y);
}

PL_INLINE vec2 pl_interpolate2(const vec2 values[3], vec2 weights)
{
    return v2_add(values[0], v2_add(v2_scale(v2_sub(values[1], values[0]), weights.x),
                                    v2_scale(v2_sub(values[2], values[0]), weights.y)));
}

PL_INLINE pl_spot pl_spot_at(const pl_scene *scene, pl_place place, bool on_back)
{
    const pl_surface *surface = &scene->surfaces[place.triangle];
    const vec3 *corners = scene->corners[place.triangle];
    float side = on_back ? -1.0f : 1.0f;
    /* A ray from the very edge of a floor may start behind the wall that stands there. */
    float u = pl_clamp(place.weights.x, surface->inset, 1 - 2 * surface->inset);
    float v = pl_clamp(place.weights.y, surface->inset, 1 - surface->inset - u);
    vec3 position = pl_interpolate(corners, (vec2){u, v});
    pl_spot spot = {.facing = v3_scale(surface->facing, side)};
    spot.position = v3_step(position, spot.facing, surface->clearance);
    spot.normal = spot.facing;
    if (surface->is_curved) {
        const vec3 *normals = surface->normals;
        spot.normal = v3_scale(v3_unit(pl_interpolate(normals, (vec2){u, v})), side);
        /* The mean depth below the corners' tangent planes is twice a circular arc's height. */
        float depth = (1 - u - v) * v3_dot(v3_sub(corners[0], position), normals[0]) +
                      u * v3_dot(v3_sub(corners[1], position), normals[1]) +
                      v * v3_dot(v3_sub(corners[2], position), normals[2]);
        spot.bulge = pl_max(side * depth, 0);
    }
    return spot;
}

PL_INLINE vec3 pl_channel_at(const pl_scene *scene, const pl_channel *channel, vec2 uv)
{
    if (!channel->width)
        return channel->factor;
    float width = (float)channel->width;
    float height = (float)channel->height;
    uint32_t x = pl_min_u32((uint32_t)pl_clamp((uv.x - floorf(uv.x)) * width, 0, width), channel->width - 1);
    uint32_t y =
        pl_min_u32((uint32_t)pl_clamp((uv.y - floorf(uv.y)) * height, 0, height), channel->height - 1);
    pl_texel16 texel = scene->texels[channel->first_texel + y * channel->width + x];
    vec3 scale = v3_scale(channel->factor, 1 / 65535.0f);
    return (vec3){scale.x * (float)texel.r, scale.y * (float)texel.g, scale.z * (float)texel.b};
}

PL_INLINE const pl_material *pl_material_of(const pl_scene *scene, uint32_t triangle)
{
    return &scene->materials[scene->surfaces[triangle].material];
}

/* A channel of the place's own material. */
PL_INLINE vec3 pl_colour_at(const pl_scene *scene, const pl_channel *channel, pl_place place)
{
    return pl_channel_at(scene, channel, pl_interpolate2(scene->surfaces[place.triangle].uvs, place.weights));
}
