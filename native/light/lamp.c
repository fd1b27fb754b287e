/* Converts Cycles' units, once. With S the strength, facing irradiance is S for a sun, S / (4 pi d^2)
 * for a point, and S / (pi d^2) for an area, whose radiance is S / (pi A). */
#include "light/lamp.h"

/* Below this half-angle, a float cannot tell an area lamp's spread from none. */
#define NARROWEST_SPREAD 0.005

static void invert(const vec3 axes[3], vec3 rows[3])
{
    float volume = v3_dot(axes[0], v3_cross(axes[1], axes[2]));
    for (uint32_t k = 0; k < 3; k++)
        rows[k] = v3_scale(v3_cross(axes[(k + 1) % 3], axes[(k + 2) % 3]), 1 / volume);
}

/* `share` is the part of the parallelogram on the edges that emits. */
static void flatten(pl_lamp *lamp, vec3 first, vec3 second, float share)
{
    vec3 normal = v3_cross(first, second);
    lamp->edges[0] = first;
    lamp->edges[1] = second;
    lamp->area = share * v3_length(normal);
    invert((vec3[]){first, second, v3_unit(normal)}, lamp->to_lamp);
}

static void make_area(const pl_lamp_def *def, pl_lamp *lamp)
{
    /* A lamp of no size still shines, as a very small one does. */
    vec2 half = {0.5f * pl_max(def->size.x * v3_length(def->axes[0]), 1e-4f),
                 0.5f * pl_max(def->size.y * v3_length(def->axes[1]), 1e-4f)};
    flatten(lamp, v3_scale(lamp->frame[0], half.x), v3_scale(lamp->frame[1], half.y),
            def->kind == PL_LAMP_ELLIPSE ? PL_PI : 4);
    lamp->forward = v3_scale(lamp->to_lamp[2], copysignf(1, v3_dot(lamp->to_lamp[2], lamp->forward)));
    lamp->radius = pl_max(v3_length(v3_add(lamp->edges[0], lamp->edges[1])),
                          v3_length(v3_sub(lamp->edges[0], lamp->edges[1])));
    lamp->cone = 0;
    double spread = fmax(0.5 * def->angle, NARROWEST_SPREAD);
    double gain = 1;
    if (spread < 0.4999 * PL_PI) {
        lamp->cone = (float)cos(spread);
        lamp->sharpness = (float)(1 / tan(spread));
        gain = tan(spread) / (tan(spread) - spread);
    }
    lamp->intensity = v3_scale(lamp->intensity, (float)gain / (PL_PI * PL_PI));
}

static void make_point(const pl_lamp_def *def, pl_lamp *lamp)
{
    lamp->intensity = v3_scale(lamp->intensity, 1 / (4 * PL_PI * PL_PI));
    lamp->radius = def->radius;
    if (def->kind != PL_LAMP_SPOT)
        return;
    lamp->cone = cosf(0.5f * def->angle);
    lamp->sharpness = 1 / pl_max((1 - lamp->cone) * def->blend, 1e-9f);
    invert(def->axes, lamp->to_lamp);
}

bool pl_lamp_from_def(const pl_scene *scene, const pl_lamp_def *def, pl_lamp *lamp)
{
    vec3 sizes = {def->radius, def->angle, def->blend};
    if (def->kind > PL_LAMP_ELLIPSE || def->light_link > 63 || def->shadow_link > 63 ||
        !pl_channel_is_valid(&def->strength, scene->texel_count) || !v3_finite(def->position) ||
        !v3_finite(sizes) || !v3_finite(def->axes[0]) || !v3_finite(def->axes[1]) ||
        !v3_finite(def->axes[2]) || !isfinite(def->size.x + def->size.y) || def->radius < 0 ||
        !(def->range >= 0 && def->bounce_strength >= 0 && def->bounce_strength < INFINITY))
        return false;
    *lamp = (pl_lamp){.kind = (pl_lamp_kind)def->kind,
                      .flags = def->flags,
                      .light_link = def->light_link,
                      .shadow_link = def->shadow_link,
                      .intensity = def->strength.factor,
                      .position = def->position,
                      .forward = v3_scale(v3_unit(def->axes[2]), -1),
                      .range = def->kind == PL_LAMP_SUN ? 0 : def->range,
                      .cone = -1,
                      .pattern = def->strength,
                      .frame = {v3_unit(def->axes[0]), v3_unit(def->axes[1]), v3_unit(def->axes[2])}};
    lamp->pattern.factor = (vec3){1, 1, 1};
    if (def->kind == PL_LAMP_SUN) {
        lamp->intensity = v3_scale(lamp->intensity, 1 / PL_PI);
        lamp->radius = 2 * sinf(0.25f * pl_clamp(def->angle, 0, PL_PI));
        lamp->versine = 0.5f * pl_square(lamp->radius);
    } else if (def->kind == PL_LAMP_POINT || def->kind == PL_LAMP_SPOT) {
        make_point(def, lamp);
    } else {
        make_area(def, lamp);
    }
    return true;
}

/* The mean of the emission over the triangle's bounds in the texture: zero only if it is all black. */
static vec3 mean_emission(const pl_scene *scene, const pl_channel *emission, const vec2 uvs[3])
{
    enum { MOST_STEPS = 16 };
    if (!emission->width)
        return emission->factor;
    pl_box bounds = pl_box_empty();
    for (uint32_t k = 0; k < 3; k++)
        bounds = pl_box_grow(bounds, (vec3){uvs[k].x, uvs[k].y, 0});
    vec3 size = pl_box_size(bounds);
    float texels = pl_max(size.x * (float)emission->width, size.y * (float)emission->height);
    uint32_t steps = (uint32_t)pl_clamp(texels + 1, 1, MOST_STEPS);
    vec3 sum = v3_scale(emission->factor, steps == MOST_STEPS ? 1 : 0);
    for (uint32_t y = 0; y <= steps; y++)
        for (uint32_t x = 0; x <= steps; x++) {
            vec2 uv = {bounds.low.x + size.x * (float)x / (float)steps,
                       bounds.low.y + size.y * (float)y / (float)steps};
            sum = v3_add(sum, pl_channel_at(scene, emission, uv));
        }
    return v3_scale(sum, 1 / pl_square((float)steps + 1));
}

pl_lamp pl_lamp_from_triangle(const pl_scene *scene, uint32_t triangle)
{
    const pl_surface *surface = &scene->surfaces[triangle];
    const vec3 *corners = scene->corners[triangle];
    pl_lamp lamp = {.kind = PL_LAMP_TRIANGLE, .forward = surface->facing, .cone = -1, .triangle = triangle};
    lamp.position = pl_interpolate(corners, (vec2){1 / 3.0f, 1 / 3.0f});
    for (uint32_t k = 0; k < 3; k++)
        lamp.radius = pl_max(lamp.radius, v3_length(v3_sub(corners[k], lamp.position)));
    flatten(&lamp, v3_sub(corners[1], corners[0]), v3_sub(corners[2], corners[0]), 0.5f);
    vec3 radiance = mean_emission(scene, &pl_material_of(scene, triangle)->emission, surface->uvs);
    lamp.intensity = v3_scale(radiance, lamp.area / PL_PI);
    return lamp;
}
