/* Samples one lamp from eight spots at once. Each kind sets a direction, a distance and a `share`:
 * the multiple of the lamp's intensity that the sample stands for, before the receiver's cosine. */
#include "light/lamp.h"
#include "light/panorama.h"
#include "light/spherical.h"

/* The cosine of the widest spread, each way, for which only the part around a spot's foot is sampled. */
#define NARROW_SPREAD 0.7f
/* Within so many radii, a flat lamp is sampled by solid angle where it fills more steradians than these. */
#define CLOSE_RADII 3.0f
#define LARGE_POLYGON 0.01f
#define LARGE_ELLIPSE 2.5f

typedef struct aim {
    const pl_lamp *lamp;
    const pl_spots *spots;
    pl_lamp_sample *sample;
    float share[PL_LANES];
    float at[2][PL_LANES]; /* flat lamps: the point's coordinates on their edges */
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
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        vec2 cell = v2_scale(numbers(self, lane), PL_PEAK_SIDE);
        set(self, lane, self->lamp->directions[(uint32_t)cell.x * PL_PEAK_SIDE + (uint32_t)cell.y], INFINITY,
            1);
    }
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
        float distance = softness * to_disc + (1 - softness) * pl_max(to_sphere, 0);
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

/* The window of glTF's KHR_lights_punctual, so that a live lamp of the same range matches. */
PL_INLINE void fade_to_range(aim *self)
{
    FOR_LANES (lane) {
        vec3 offset = v3_sub(self->lamp->position, v3_lane(&self->spots->position, lane));
        self->share[lane] *= pl_max(1 - pl_square(v3_dot(offset, offset) / pl_square(self->lamp->range)), 0);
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

/* Only a triangle shines from both sides. */
PL_INLINE float facing_cosine(const pl_lamp *lamp, pl_lamp_kind kind, vec3 direction)
{
    float cosine = -v3_dot(direction, lamp->forward);
    return kind == PL_LAMP_TRIANGLE ? fabsf(cosine) : cosine;
}

PL_INLINE vec3 on_edges(const pl_lamp *lamp, vec2 at)
{
    return v3_step(v3_scale(lamp->edges[0], at.x), lamp->edges[1], at.y);
}
PL_INLINE vec2 on_plane(const pl_lamp *lamp, vec3 offset)
{
    return (vec2){v3_dot(lamp->to_lamp[0], offset), v3_dot(lamp->to_lamp[1], offset)};
}

/* Radiance / pi is intensity / area, so a flat lamp's share is 1 / (area * pdf). `part` is how much of
 * its area the point `at` was picked from. */
PL_INLINE void aim_at_point(aim *self, uint32_t lane, pl_lamp_kind kind, vec2 at, float part)
{
    const pl_lamp *lamp = self->lamp;
    vec3 offset = v3_sub(v3_add(lamp->position, on_edges(lamp, at)), v3_lane(&self->spots->position, lane));
    float distance = v3_length(offset);
    vec3 direction = v3_scale(offset, 1 / distance);
    float cosine = facing_cosine(lamp, kind, direction);
    float share = part * spread_factor(lamp, direction, cosine) * cosine / (distance * distance);
    set(self, lane, direction, distance, cosine > 1e-6f ? share : 0);
    self->at[0][lane] = at.x;
    self->at[1][lane] = at.y;
}

/* Picks from -rim to rim, with a pdf shaped as a tent around `foot`. Returns the point, and 1 / pdf. */
PL_INLINE vec2 pick_under_tent(float foot, float reach, float rim, float u)
{
    float low = pl_tent_share(pl_clamp((-rim - foot) / reach, -1, 1));
    float mass = pl_tent_share(pl_clamp((rim - foot) / reach, -1, 1)) - low;
    float offset = pl_sample_tent(low + mass * u);
    return (vec2){pl_clamp(foot + reach * offset, -rim, rim), reach * mass / (1 - fabsf(offset))};
}

/* Only the part of the lamp around the spot's foot can reach it, and it fades much as a tent does. */
PL_INLINE void aim_within_spread(aim *self, pl_lamp_kind kind)
{
    const pl_lamp *lamp = self->lamp;
    vec2 slopes = {v3_length(lamp->to_lamp[0]) / lamp->sharpness,
                   v3_length(lamp->to_lamp[1]) / lamp->sharpness};
    FOR_LANES (lane) {
        vec3 from_lamp = v3_sub(v3_lane(&self->spots->position, lane), lamp->position);
        vec2 foot = on_plane(lamp, from_lamp);
        vec2 reach = v2_scale(slopes, v3_dot(from_lamp, lamp->forward));
        vec2 u = numbers(self, lane);
        bool is_round = kind == PL_LAMP_ELLIPSE;
        vec2 across = pick_under_tent(foot.x, reach.x, 1, u.x);
        float rim = is_round ? sqrtf(1 - pl_square(across.x)) : 1;
        vec2 along = pick_under_tent(foot.y, reach.y, rim, u.y);
        float part = across.y * along.y / (is_round ? PL_PI : 4);
        /* Where the tent dwarfs the lamp, picking from all of it is smoother. */
        vec2 any = point_of_shape(kind, u);
        bool is_whole = pl_min(reach.x, reach.y) > 4;
        vec3 picked = v3_select(is_whole, (vec3){any.x, any.y, 1}, (vec3){across.x, along.x, part});
        aim_at_point(self, lane, kind, (vec2){picked.x, picked.y}, picked.z);
    }
}

/* Picks again, evenly in solid angle, where the lamp looks large. A rectangle is a fan of two triangles,
 * and stands in for an ellipse too; some of those samples miss, so that pays only very close by. */
PL_INLINE void aim_by_solid_angle(aim *self, pl_lamp_kind kind)
{
    /* A copy: the loop stays SIMD only if reading the lamp cannot fault. */
    pl_lamp copy = *self->lamp;
    const pl_lamp *lamp = &copy;
    bool is_triangle = kind == PL_LAMP_TRIANGLE;
    float low = is_triangle ? -1 / 3.0f : -1;
    float high = is_triangle ? 2 / 3.0f : 1;
    pl_lamp_sample sample;
    aim picked = {.sample = &sample};
    float solid_angles[PL_LANES];
    FOR_LANES (lane) {
        vec3 centre = v3_sub(lamp->position, v3_lane(&self->spots->position, lane));
        vec3 apex = v3_unit(v3_add(centre, on_edges(lamp, (vec2){low, low})));
        vec3 start = v3_unit(v3_add(centre, on_edges(lamp, (vec2){high, low})));
        vec3 end = v3_unit(v3_add(centre, on_edges(lamp, (vec2){low, high})));
        vec3 middle = is_triangle ? end : v3_unit(v3_add(centre, on_edges(lamp, (vec2){high, high})));
        float first = pl_solid_angle(start, apex, middle);
        float whole = is_triangle ? first : first + pl_solid_angle(middle, apex, end);

        vec2 u = numbers(self, lane);
        /* Blends, as the compiler would turn several choices on one condition into a branch. */
        float second = is_triangle ? 0 : 0.5f - copysignf(0.5f, first - u.x * whole);
        vec3 direction = pl_sample_spherical_triangle(v3_step(start, v3_sub(middle, start), second), apex,
                                                      v3_step(middle, v3_sub(end, middle), second),
                                                      u.x * whole - second * first, u.y);
        float distance = v3_dot(centre, lamp->forward) / v3_dot(direction, lamp->forward);
        vec2 at = on_plane(lamp, v3_sub(v3_scale(direction, distance), centre));
        float cosine = facing_cosine(lamp, kind, direction);
        bool is_hit = (cosine > 1e-6f) & ((kind != PL_LAMP_ELLIPSE) | (v2_dot(at, at) <= 1));
        float share = spread_factor(lamp, direction, cosine) * whole / lamp->area;

        set(&picked, lane, direction, distance, is_hit ? share : 0);
        picked.at[0][lane] = at.x;
        picked.at[1][lane] = at.y;
        solid_angles[lane] = whole;
    }
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        if (solid_angles[lane] > (kind == PL_LAMP_ELLIPSE ? LARGE_ELLIPSE : LARGE_POLYGON)) {
            set(self, lane, v3_lane(&sample.shadow.direction, lane), sample.shadow.distance[lane],
                picked.share[lane]);
            self->at[0][lane] = picked.at[0][lane];
            self->at[1][lane] = picked.at[1][lane];
        }
}

PL_INLINE void aim_at_flat(aim *self, pl_lamp_kind kind)
{
    const pl_lamp *lamp = self->lamp;
    if (kind != PL_LAMP_TRIANGLE && lamp->cone > NARROW_SPREAD) {
        aim_within_spread(self, kind);
        return;
    }
    FOR_LANES (lane)
        aim_at_point(self, lane, kind, point_of_shape(kind, numbers(self, lane)), 1);
    /* A point picked by area is cheap, but noisy close to the lamp. */
    bool is_close = false;
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        vec3 offset = v3_sub(lamp->position, v3_lane(&self->spots->position, lane));
        is_close |= v3_dot(offset, offset) < pl_square(CLOSE_RADII * lamp->radius);
    }
    if (is_close)
        aim_by_solid_angle(self, kind);
}

/* An emitter must not shadow itself, so its ray ends short by the precision of both ends. */
static void read_emission(aim *self, const pl_scene *scene)
{
    const pl_lamp *lamp = self->lamp;
    const pl_channel *emission = &pl_material_of(scene, lamp->triangle)->emission;
    float clearance = 4 * scene->surfaces[lamp->triangle].clearance;
    pl_packet *shadow = &self->sample->shadow;
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        pl_place place = {lamp->triangle, {self->at[0][lane] + 1 / 3.0f, self->at[1][lane] + 1 / 3.0f}};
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
    if (lamp->range > 0)
        fade_to_range(self);
    if (lamp->pattern.width)
        read_pattern(self, tracer->scene);
    finish(self, (float)(tracer->view.lit_by >> lamp->light_link & 1));
}

void pl_lamp_aim(const pl_tracer *tracer, const pl_lamp *lamp, const pl_spots *spots, pl_lamp_sample *sample)
{
    aim_lanes(tracer, &(aim){.lamp = lamp, .spots = spots, .sample = sample});
}
