/* Embree answers the plain question for a whole packet: what is the nearest triangle of these masks?
 * Where that is a triangle which the ray may pass, the lane goes on alone, hit by hit. */
#include "scene/trace.h"

#include "base/random.h"

#include <string.h>

enum {
    WALLS = PL_STOPS_BOUNCE | PL_STOPS_SHADOW,
    CLEAR = PL_FILTERS_BOUNCE | PL_FILTERS_SHADOW,
    /* Past so many leaves, a ray counts as stopped. */
    MOST_LAYERS = 64,
};

static const vec3 WHITE = {1, 1, 1};

static uint32_t tiers(const pl_tracer *tracer)
{
    return tracer->view.lod_level ? PL_EVERY_TIER : PL_TIER_PLAIN | PL_TIER_FINEST;
}

/* The tiers in which the view holds every triangle. */
static uint32_t whole_tiers(const pl_tracer *tracer)
{
    return tracer->view.lod_level ? PL_TIER_PLAIN : PL_TIER_PLAIN | PL_TIER_FINEST;
}

bool pl_view_holds(const pl_scene *scene, pl_view view, uint32_t triangle)
{
    const pl_copy *copy = &scene->copies[scene->surfaces[triangle].copy];
    return scene->views[copy->view].lod_level == (copy->lod_group == view.lod_group ? view.lod_level : 0);
}

static void *hierarchy_for(const pl_scene *scene, uint32_t mask)
{
    return mask & (PL_STOPS_SHADOW | PL_FILTERS_SHADOW) * PL_EVERY_TIER ? scene->watertight : scene->fast;
}

static void query(pl_tracer *tracer, pl_ray *ray, uint32_t mask, float start, bool any_hit)
{
    const pl_scene *scene = tracer->scene;
    pl_rtc_arguments arguments = {.features = PL_RTC_TRIANGLE_FEATURE};
    ray->start = start;
    ray->time = 0;
    ray->mask = mask;
    ray->flags = 0;
    ray->triangle = ray->geometry = PL_NONE;
    if (!(mask & scene->masks))
        return;
    (any_hit ? scene->embree.rtcOccluded1 : scene->embree.rtcIntersect1)(hierarchy_for(scene, mask), ray,
                                                                         &arguments);
    tracer->rays++;
}

PL_KERNEL void query_packet(pl_tracer *tracer, pl_packet *packet, uint32_t mask, bool any_hit)
{
    const pl_scene *scene = tracer->scene;
    alignas(32) int32_t active[PL_LANES];
    int32_t count = 0;
    FOR_LANES (lane) {
        active[lane] = packet->distance[lane] >= 0 ? -1 : 0;
        count -= active[lane];
        packet->start[lane] = packet->time[lane] = 0;
        packet->mask[lane] = mask;
        packet->flags[lane] = 0;
        packet->triangle[lane] = packet->geometry[lane] = PL_NONE;
        v3_set_lane(&packet->tint, lane, WHITE);
    }
    if (!count || !(mask & scene->masks))
        return;
    pl_rtc_arguments arguments = {.features = PL_RTC_TRIANGLE_FEATURE};
    (any_hit ? scene->embree.rtcOccluded8 : scene->embree.rtcIntersect8)(active, hierarchy_for(scene, mask),
                                                                         packet, &arguments);
    tracer->rays += (uint32_t)count;
}

void pl_lane_to_ray(const pl_packet *packet, uint32_t lane, pl_ray *ray)
{
    pl_aim(ray, v3_lane(&packet->origin, lane), v3_lane(&packet->direction, lane), packet->distance[lane]);
    ray->winding = v3_lane(&packet->winding, lane);
    ray->weights = (vec2){packet->u[lane], packet->v[lane]};
    ray->triangle = packet->triangle[lane];
    ray->geometry = packet->geometry[lane];
}

static void hit_to_lane(const pl_ray *ray, pl_packet *packet, uint32_t lane)
{
    packet->distance[lane] = ray->distance;
    v3_set_lane(&packet->winding, lane, ray->winding);
    packet->u[lane] = ray->weights.x;
    packet->v[lane] = ray->weights.y;
    packet->triangle[lane] = ray->triangle;
    packet->geometry[lane] = ray->geometry;
}

static float just_past(float distance)
{
    return distance * (1 + 1e-6f) + 1e-20f;
}

/* The nearest hit between `start` and `end` that the view holds. */
static bool next_hit(pl_tracer *tracer, pl_ray *ray, uint32_t kinds, float start, float end)
{
    for (;;) {
        ray->distance = end;
        query(tracer, ray, kinds * tiers(tracer), start, false);
        if (ray->triangle == PL_NONE)
            return false;
        if (ray->geometry & (WALLS | CLEAR) * whole_tiers(tracer) ||
            pl_view_holds(tracer->scene, tracer->view, ray->triangle))
            return true;
        start = just_past(ray->distance);
    }
}

static vec3 transmit_at_hit(const pl_scene *scene, const pl_ray *ray)
{
    return pl_colour_at(scene, &pl_material_of(scene, ray->triangle)->transmit,
                        (pl_place){ray->triangle, ray->weights});
}

/* Whether a bounce ray gets through the see-through surface that it hit. */
static bool passes(const pl_scene *scene, const pl_ray *ray, vec3 *tint)
{
    vec3 transmit = transmit_at_hit(scene, ray);
    const pl_material *material = pl_material_of(scene, ray->triangle);
    /* Stopping on a surface that reflects nothing would only add noise. */
    bool is_black = v3_largest(v3_add(material->albedo.factor, material->translucency.factor)) == 0;
    float chance = is_black && v3_largest(transmit) > 0 ? 1 : v3_largest(transmit);
    uint32_t bits[2];
    memcpy(bits, &ray->direction, sizeof bits);
    if (pl_random(pl_hash2(bits[0], bits[1]), ray->triangle) >= chance)
        return false;
    *tint = v3_multiply(*tint, v3_scale(transmit, 1 / pl_max(chance, 1e-9f)));
    return true;
}

/* Goes on from the ray's first hit, which may be one to pass. */
static vec3 finish_bounce(pl_tracer *tracer, pl_ray *ray, float end)
{
    vec3 tint = WHITE;
    if (ray->triangle == PL_NONE || ray->geometry & PL_STOPS_BOUNCE * whole_tiers(tracer))
        return tint;
    if (pl_view_holds(tracer->scene, tracer->view, ray->triangle) &&
        (ray->geometry & PL_STOPS_BOUNCE * PL_EVERY_TIER || !passes(tracer->scene, ray, &tint)))
        return tint;
    /* The opaque hit is sought apart, or stepping past a decal would step past its wall. */
    pl_ray layer = *ray;
    next_hit(tracer, ray, PL_STOPS_BOUNCE, 0, end);
    for (uint32_t n = 0;
         next_hit(tracer, &layer, PL_FILTERS_BOUNCE, just_past(layer.distance), ray->distance); n++)
        if (n == MOST_LAYERS || !passes(tracer->scene, &layer, &tint)) {
            *ray = layer;
            break;
        }
    return tint;
}

vec3 pl_trace_bounce(pl_tracer *tracer, pl_ray *ray)
{
    float end = ray->distance;
    query(tracer, ray, (PL_STOPS_BOUNCE | PL_FILTERS_BOUNCE) * tiers(tracer), 0, false);
    return finish_bounce(tracer, ray, end);
}

void pl_trace_bounces(pl_tracer *tracer, pl_packet *packet)
{
    float ends[PL_LANES];
    memcpy(ends, packet->distance, sizeof ends);
    query_packet(tracer, packet, (PL_STOPS_BOUNCE | PL_FILTERS_BOUNCE) * tiers(tracer), false);
    /* A miss has every bit set. */
    uint32_t certain = PL_STOPS_BOUNCE * whole_tiers(tracer);
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        if (packet->geometry[lane] & certain)
            continue;
        pl_ray ray;
        pl_lane_to_ray(packet, lane, &ray);
        v3_set_lane(&packet->tint, lane, finish_bounce(tracer, &ray, ends[lane]));
        hit_to_lane(&ray, packet, lane);
    }
}

/* What blocks a lamp beyond doubt. */
static uint32_t certain_shadows(const pl_tracer *tracer, uint32_t shadow_link)
{
    return shadow_link ? 0 : PL_STOPS_SHADOW * whole_tiers(tracer);
}

static uint32_t doubtful_shadows(const pl_tracer *tracer, uint32_t shadow_link)
{
    uint32_t all = (PL_STOPS_SHADOW | PL_FILTERS_SHADOW) * tiers(tracer);
    return all & ~certain_shadows(tracer, shadow_link) & tracer->scene->masks;
}

/* Multiplies up the doubtful blockers, from the ray's first hit among them to `end`. */
static vec3 finish_shadow(pl_tracer *tracer, pl_ray *ray, float end, uint32_t shadow_link)
{
    const pl_scene *scene = tracer->scene;
    vec3 tint = WHITE;
    for (uint32_t n = 0; ray->triangle != PL_NONE;) {
        if (pl_view_holds(scene, tracer->view, ray->triangle) &&
            scene->copies[scene->surfaces[ray->triangle].copy].shadows >> shadow_link & 1) {
            tint = v3_multiply(tint, transmit_at_hit(scene, ray));
            if (n++ == MOST_LAYERS || v3_largest(tint) == 0)
                return (vec3){0};
        }
        float start = just_past(ray->distance);
        ray->distance = end;
        query(tracer, ray, doubtful_shadows(tracer, shadow_link), start, false);
    }
    return tint;
}

vec3 pl_trace_shadow(pl_tracer *tracer, pl_ray *ray, uint32_t shadow_link)
{
    float end = ray->distance;
    query(tracer, ray, certain_shadows(tracer, shadow_link), 0, true);
    if (ray->distance < 0)
        return (vec3){0};
    query(tracer, ray, doubtful_shadows(tracer, shadow_link), 0, false);
    return finish_shadow(tracer, ray, end, shadow_link);
}

void pl_trace_shadows(pl_tracer *tracer, pl_packet *packet, uint32_t shadow_link)
{
    query_packet(tracer, packet, certain_shadows(tracer, shadow_link), true);
    float ends[PL_LANES];
    memcpy(ends, packet->distance, sizeof ends);
    uint32_t doubtful = doubtful_shadows(tracer, shadow_link);
    if (doubtful)
        query_packet(tracer, packet, doubtful, false);
    FOR_LANES (lane)
        v3_set_lane(&packet->tint, lane, v3_select(ends[lane] >= 0, WHITE, (vec3){0}));
    for (uint32_t lane = 0; doubtful && lane < PL_LANES; lane++) {
        if (packet->triangle[lane] == PL_NONE)
            continue;
        pl_ray ray;
        pl_lane_to_ray(packet, lane, &ray);
        v3_set_lane(&packet->tint, lane, finish_shadow(tracer, &ray, ends[lane], shadow_link));
    }
}

bool pl_trace_wall(pl_tracer *tracer, pl_ray *ray, bool any)
{
    return next_hit(tracer, ray, any ? WALLS | CLEAR : WALLS, 0, ray->distance);
}

void pl_trace_walls(pl_tracer *tracer, pl_packet *packet, bool any)
{
    if (!tracer->view.lod_level) {
        query_packet(tracer, packet, (any ? WALLS | CLEAR : WALLS) * tiers(tracer), false);
        return;
    }
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        pl_ray ray = {.triangle = PL_NONE};
        pl_aim(&ray, v3_lane(&packet->origin, lane), v3_lane(&packet->direction, lane),
               packet->distance[lane]);
        if (ray.distance >= 0)
            pl_trace_wall(tracer, &ray, any);
        hit_to_lane(&ray, packet, lane);
    }
}

static bool any_between(pl_tracer *tracer, uint32_t kinds, vec3 from, vec3 to)
{
    pl_ray ray;
    pl_aim(&ray, from, v3_sub(to, from), 1);
    if (tracer->view.lod_level)
        return next_hit(tracer, &ray, kinds, 0, 1);
    query(tracer, &ray, kinds * tiers(tracer), 0, true);
    return ray.distance < 0;
}

bool pl_wall_between(pl_tracer *tracer, vec3 from, vec3 to)
{
    return any_between(tracer, WALLS, from, to);
}

bool pl_bounce_stops_between(pl_tracer *tracer, vec3 from, vec3 to)
{
    return any_between(tracer, PL_STOPS_BOUNCE, from, to);
}
