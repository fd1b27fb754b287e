/* Samples one lamp from eight spots at once. Each kind sets a direction, a distance and a `share`:
 * the multiple of the lamp's intensity that the sample stands for, before the receiver's cosine. */
#include "light/lamp.h"
#include "light/panorama.h"
#include "light/sampling.h"

typedef struct aim {
    const pl_lamp *lamp;
    const pl_spots *spots;
    pl_lamp_sample *sample;
    float share[PL_LANES];
} aim;

PL_INLINE vec2 numbers(const aim *self, uint32_t lane)
{
    return (vec2){self->sample->u[lane], self->sample->v[lane]};
}

PL_INLINE void set(aim *self, uint32_t lane, vec3 direction, float distance, float share)
{
    v3_set_lane(&self->sample->shadow.direction, lane, direction);
    self->sample->shadow.distance[lane] = distance;
    self->share[lane] = share;
}

/* Uniform over a cone, the mean cosine to its axis is 1 - versine / 2. */
PL_INLINE void aim_at_sun(aim *self)
{
    const pl_lamp *lamp = self->lamp;
    FOR_LANES (lane) {
        float unused;
        vec3 direction =
            pl_sample_cone(v3_scale(lamp->forward, -1), lamp->versine, numbers(self, lane), &unused);
        set(self, lane, direction, INFINITY, 2 / (2 - lamp->versine));
    }
}

PL_INLINE void aim_at_peak(aim *self)
{
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        set(self, lane, self->lamp->directions[(uint32_t)(self->sample->u[lane] * PL_PEAK_DIRECTIONS)],
            INFINITY, 1);
}

/* With soft falloff the lamp is a disc that faces the receiver, else a sphere. Either fills a cone,
 * whose slant length is sqrt(d^2 + r^2) or d. From inside the sphere, it fills the hemisphere. */
PL_INLINE void aim_at_ball(aim *self)
{
    const pl_lamp *lamp = self->lamp;
    float softness = lamp->flags & PL_LAMP_SOFT ? 1.0f : 0.0f;
    float radius2 = pl_square(lamp->radius);
    FOR_LANES (lane) {
        vec3 offset = v3_sub(lamp->position, v3_lane(&self->spots->position, lane));
        float centre2 = pl_max(v3_dot(offset, offset), 1e-12f);
        float centre = sqrtf(centre2);
        bool is_inside = centre2 + softness * radius2 < radius2;
        float slant2 = pl_max(centre2 + softness * radius2, radius2);
        float sine2 = radius2 / slant2;
        float cosine = sqrtf(1 - sine2);
        vec3 axis = v3_select(is_inside, v3_lane(&self->spots->normal, lane), v3_scale(offset, 1 / centre));
        float versine;
        vec3 direction = pl_sample_cone(axis, sine2 / (1 + cosine), numbers(self, lane), &versine);
        float to_disc = centre / pl_max(1 - versine, 1e-6f);
        float to_sphere =
            centre * (1 - versine) - sqrtf(pl_max(radius2 - centre2 * versine * (2 - versine), 0));
        float distance = softness > 0 ? to_disc : pl_max(to_sphere, 0);
        set(self, lane, direction, distance, 2 / ((1 + cosine) * slant2));
    }
}

PL_INLINE void fade_spot(aim *self)
{
    const pl_lamp *lamp = self->lamp;
    FOR_LANES (lane) {
        vec3 direction = v3_lane(&self->sample->shadow.direction, lane);
        vec3 local = {v3_dot(lamp->to_lamp[0], direction), v3_dot(lamp->to_lamp[1], direction),
                      v3_dot(lamp->to_lamp[2], direction)};
        float x = pl_clamp((v3_unit(local).z - lamp->cone) * lamp->sharpness, 0, 1);
        self->share[lane] *= x * x * (3 - 2 * x);
    }
}

/* Cycles' grid of slats: 1 - tan(angle) / tan(spread). `sharpness` is 0 at full spread. */
PL_INLINE float spread_factor(const pl_lamp *lamp, vec3 direction, float cosine)
{
    return pl_max(1 - lamp->sharpness * v3_length(v3_cross(direction, lamp->forward)) / pl_max(cosine, 1e-9f),
                  0);
}

PL_INLINE vec2 point_of_shape(pl_lamp_kind kind, vec2 u)
{
    float root = sqrtf(u.x);
    return kind == PL_LAMP_ELLIPSE    ? pl_sample_disc(u)
           : kind == PL_LAMP_TRIANGLE ? (vec2){root * u.y - 1 / 3.0f, root * (1 - u.y) - 1 / 3.0f}
                                      : (vec2){2 * u.x - 1, 2 * u.y - 1};
}

PL_INLINE bool is_in_shape(pl_lamp_kind kind, vec2 at)
{
    float reach = kind == PL_LAMP_ELLIPSE    ? v2_dot(at, at)
                  : kind == PL_LAMP_TRIANGLE ? 3 * pl_max(at.x + at.y, -pl_min(at.x, at.y))
                                             : pl_max(fabsf(at.x), fabsf(at.y));
    return reach <= 1.0001f;
}

PL_INLINE vec3 on_edges(const pl_lamp *lamp, vec2 at)
{
    return v3_step(v3_scale(lamp->edges[0], at.x), lamp->edges[1], at.y);
}
PL_INLINE vec2 on_plane(const pl_lamp *lamp, vec3 offset)
{
    return (vec2){v3_dot(lamp->to_lamp[0], offset), v3_dot(lamp->to_lamp[1], offset)};
}

/* A point picked by area is noisy close to the lamp, and within a narrow spread. So some samples pick
 * a direction instead, and the pdf is that of the mixture. Leaves the point's coordinates in u and v. */
PL_INLINE void aim_at_flat(aim *self, pl_lamp_kind kind)
{
    const pl_lamp *lamp = self->lamp;
    bool is_narrow = lamp->cone > 0.7f;
    float narrowness = is_narrow ? 1.0f : 0.0f;
    float sine2 = is_narrow ? 1 - pl_square(lamp->cone) : 1;
    FOR_LANES (lane) {
        vec3 from_lamp = v3_sub(v3_lane(&self->spots->position, lane), lamp->position);
        float height = v3_dot(from_lamp, lamp->forward);
        vec2 foot = on_plane(lamp, from_lamp);
        vec3 gap =
            v3_sub(from_lamp, on_edges(lamp, (vec2){pl_clamp(foot.x, -1, 1), pl_clamp(foot.y, -1, 1)}));
        float by_direction = lamp->area / (lamp->area + 2 * PL_PI * sine2 * v3_dot(gap, gap));
        by_direction = pl_clamp(1.1f * by_direction - 0.1f, 0, narrowness > 0 ? 0.99f : 0.7f);

        vec2 u = numbers(self, lane);
        bool is_direction = u.x < by_direction;
        u.x = (is_direction ? u.x : u.x - by_direction) / (is_direction ? by_direction : 1 - by_direction);
        vec3 axis =
            v3_select(narrowness > 0, v3_scale(lamp->forward, -1), v3_lane(&self->spots->normal, lane));
        vec3 direction = v3_select(is_direction, pl_sample_cosine(axis, sqrtf(sine2), u),
                                   v3_unit(v3_sub(on_edges(lamp, point_of_shape(kind, u)), from_lamp)));
        float cosine = -v3_dot(direction, lamp->forward);
        float distance = height / cosine;
        vec2 at = on_plane(lamp, v3_step(from_lamp, direction, distance));
        cosine = kind == PL_LAMP_TRIANGLE ? fabsf(cosine) : cosine;

        /* Radiance / pi is intensity / area, so the share is 1 / (area * pdf). */
        float area_pdf = (1 - by_direction) * distance * distance / cosine +
                         by_direction * lamp->area * pl_max(v3_dot(direction, axis), 0) / (PL_PI * sine2);
        bool is_hit = (distance > 0) & (cosine > 1e-6f) & (!is_direction | is_in_shape(kind, at));
        set(self, lane, direction, distance, is_hit ? spread_factor(lamp, direction, cosine) / area_pdf : 0);
        self->sample->u[lane] = at.x;
        self->sample->v[lane] = at.y;
    }
}

/* An emitter must not shadow itself, so its ray ends short by the precision of both ends. */
static void read_emission(aim *self, const pl_scene *scene)
{
    const pl_lamp *lamp = self->lamp;
    const pl_channel *emission = &pl_material_of(scene, lamp->triangle)->emission;
    float clearance = 4 * scene->surfaces[lamp->triangle].clearance;
    pl_packet *shadow = &self->sample->shadow;
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        pl_place place = {lamp->triangle, v2_add(numbers(self, lane), (vec2){1 / 3.0f, 1 / 3.0f})};
        v3_set_lane(&self->sample->unshadowed, lane,
                    v3_scale(pl_colour_at(scene, emission, place), lamp->area / PL_PI));
        shadow->distance[lane] -= clearance / fabsf(v3_dot(v3_lane(&shadow->direction, lane), lamp->forward));
    }
}

static void read_pattern(aim *self, const pl_scene *scene)
{
    const pl_lamp *lamp = self->lamp;
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        vec3 away = v3_scale(v3_lane(&self->sample->shadow.direction, lane), -1);
        vec3 local = {v3_dot(lamp->frame[0], away), v3_dot(lamp->frame[1], away),
                      v3_dot(lamp->frame[2], away)};
        vec3 tint = pl_channel_at(scene, &lamp->pattern, pl_panorama_uv(local));
        v3_set_lane(&self->sample->unshadowed, lane, v3_multiply(lamp->intensity, tint));
    }
}

PL_INLINE void finish(aim *self, float is_linked)
{
    pl_packet *shadow = &self->sample->shadow;
    FOR_LANES (lane) {
        pl_spot spot = pl_get_spot(self->spots, lane);
        vec3 direction = v3_lane(&shadow->direction, lane);
        float share = is_linked * self->share[lane] * v3_dot(direction, spot.normal);
        bool is_lit = (share > 0) & (share < 1e30f) & (shadow->distance[lane] >= 0);
        v3_set_lane(&self->sample->unshadowed, lane,
                    v3_scale(v3_lane(&self->sample->unshadowed, lane), is_lit ? share : 0));
        /* At grazing angles a smooth mesh's facets would shadow each other: start on the smooth surface. */
        float lift = spot.bulge * pl_clamp(1 - 10 * v3_dot(direction, spot.facing), 0, 1);
        v3_set_lane(&shadow->origin, lane, v3_step(spot.position, spot.normal, lift));
        shadow->distance[lane] = is_lit ? pl_max(0.9999f * shadow->distance[lane] - lift, 0) : -1;
    }
}

PL_KERNEL void aim_lanes(const pl_tracer *tracer, aim *self)
{
    const pl_lamp *lamp = self->lamp;
    FOR_LANES (lane)
        v3_set_lane(&self->sample->unshadowed, lane, lamp->intensity);
    switch (lamp->kind) {
    case PL_LAMP_POINT:
    case PL_LAMP_SPOT:
        aim_at_ball(self);
        if (lamp->kind == PL_LAMP_SPOT)
            fade_spot(self);
        break;
    case PL_LAMP_SUN:
        aim_at_sun(self);
        break;
    case PL_LAMP_RECTANGLE:
        aim_at_flat(self, PL_LAMP_RECTANGLE);
        break;
    case PL_LAMP_ELLIPSE:
        aim_at_flat(self, PL_LAMP_ELLIPSE);
        break;
    case PL_LAMP_TRIANGLE:
        aim_at_flat(self, PL_LAMP_TRIANGLE);
        read_emission(self, tracer->scene);
        break;
    case PL_LAMP_SKY_PEAK:
        aim_at_peak(self);
        break;
    }
    if (lamp->pattern.width)
        read_pattern(self, tracer->scene);
    finish(self, (float)(tracer->view.lit_by >> lamp->light_link & 1));
}

void pl_lamp_aim(const pl_tracer *tracer, const pl_lamp *lamp, const pl_spots *spots, pl_lamp_sample *sample)
{
    aim_lanes(tracer, &(aim){.lamp = lamp, .spots = spots, .sample = sample});
}
