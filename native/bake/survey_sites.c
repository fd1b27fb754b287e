#include "bake/survey_sites.h"

#include "base/parallel.h"
#include "scene/hierarchy.h"

enum { LEAST_SITES_OF_A_COPY = 12, SEARCHED_SITES = 8, MOST_VEILS = 16 };

/* Faces this near flicker in a game. A decal is usually lifted by a millimetre or more. */
static const float TWIN_GAP = 2e-4f;

vec2 pl_spread_in_triangle(uint32_t seed, uint32_t index, uint32_t count)
{
    float out = sqrtf(((float)index + 0.5f) / (float)count);
    float across = 0.02f + 0.96f * pl_unit_float(seed + index * 2654435769u);
    return (vec2){out * (1 - across), out * across};
}

static bool is_lit_on_back_only(const pl_scene *scene, uint32_t triangle)
{
    return !(scene->copies[scene->surfaces[triangle].copy].flags & PL_LIT_ON_FRONT);
}

static vec3 lit_facing(const pl_scene *scene, uint32_t triangle)
{
    return v3_scale(scene->surfaces[triangle].facing, is_lit_on_back_only(scene, triangle) ? -1 : 1);
}

pl_spot pl_side_spot(const pl_scene *scene, pl_place place, uint32_t side)
{
    return pl_spot_at(scene, place, is_lit_on_back_only(scene, place.triangle) != (side == 1));
}

static double capped_sum(const float *areas, uint32_t count, float cap)
{
    double sum = 0;
    for (uint32_t t = 0; t < count; t++)
        sum += pl_min(areas[t], cap);
    return sum;
}

/* By area, except that a few huge triangles must not take every site. */
static void spread_over_copy(pl_sites *sites, const float *areas, uint32_t copy, uint32_t wanted)
{
    const pl_scene *scene = sites->scene;
    uint32_t first = scene->first_triangles[copy];
    uint32_t end = scene->first_triangles[copy + 1];
    double total = capped_sum(areas + first, end - first, INFINITY);
    float cap = INFINITY;
    for (uint32_t pass = 0; pass < 4 && wanted > 256; pass++) {
        cap = (float)(total / 32);
        total = capped_sum(areas + first, end - first, cap);
    }
    double density = total > 0 ? wanted / total : 0;
    double reached = 0.5;
    uint32_t start = sites->count;
    for (uint32_t t = first; t < end; t++) {
        double share = density * pl_min(areas[t], cap);
        reached += share;
        uint32_t count = start + pl_min_u32((uint32_t)reached, wanted) - sites->count;
        for (uint32_t k = 0; k < count; k++) {
            uint32_t site = sites->count++;
            sites->places[site] = (pl_place){t, pl_spread_in_triangle(pl_hash(t), k, count)};
            sites->positions[site] = pl_interpolate(scene->corners[t], sites->places[site].weights);
            sites->records[site] =
                (pl_site){.copy = copy, .twin = PL_NONE, .area = (float)(areas[t] / share)};
        }
        sites->firsts[t + 1] = sites->count;
    }
}

/* Copies share the sites by the root of their area, so that a terrain leaves some for the houses. */
static void spread(pl_sites *sites, float *areas, float *widths, uint32_t most)
{
    const pl_scene *scene = sites->scene;
    double total = 0;
    for (uint32_t copy = 0; copy < scene->copy_count; copy++) {
        uint32_t first = scene->first_triangles[copy];
        uint32_t end = scene->first_triangles[copy + 1];
        for (uint32_t t = first; t < end && !scene->views[scene->copies[copy].view].lod_level; t++)
            areas[t] = scene->surfaces[t].area;
        widths[copy] = (float)sqrt(capped_sum(areas + first, end - first, INFINITY));
        total += widths[copy];
    }
    uint32_t least = pl_min_u32(LEAST_SITES_OF_A_COPY, most / pl_max_u32(scene->copy_count, 1));
    double spare = total > 0 ? (most - least * scene->copy_count) / total : 0;
    for (uint32_t copy = 0; copy < scene->copy_count; copy++) {
        uint32_t wanted = least + (uint32_t)(spare * widths[copy]);
        spread_over_copy(sites, areas, copy, pl_min_u32(wanted, most - sites->count));
    }
}

/* Whether a triangle of the finest detail stops all light and all sight. */
static bool is_solid(const pl_scene *scene, uint32_t triangle)
{
    uint32_t mask = scene->surfaces[triangle].mask;
    uint32_t stops = PL_STOPS_BOUNCE | PL_STOPS_SHADOW;
    return (mask == stops * PL_TIER_PLAIN || mask == stops * PL_TIER_FINEST) &&
           v3_largest(pl_material_of(scene, triangle)->translucency.factor) == 0;
}

typedef struct twin_search {
    const pl_scene *scene;
    uint32_t triangle;
    vec3 position;
    float tolerance;
    uint32_t twin;
    bool has_reverse;
} twin_search;

static bool visit_neighbour(void *context, uint32_t triangle)
{
    twin_search *self = context;
    const pl_scene *scene = self->scene;
    const vec3 *corners = scene->corners[triangle];
    vec3 facing = lit_facing(scene, triangle);
    float agreement = v3_dot(facing, lit_facing(scene, self->triangle));
    if (triangle == self->triangle || fabsf(agreement) < 0.9999f || !is_solid(scene, triangle) ||
        fabsf(v3_dot(facing, v3_sub(self->position, corners[0]))) > self->tolerance)
        return true;
    vec3 winding = v3_cross(v3_sub(corners[1], corners[0]), v3_sub(corners[2], corners[0]));
    for (uint32_t k = 0; k < 3; k++) {
        vec3 edge = v3_sub(corners[(k + 1) % 3], corners[k]);
        if (v3_dot(v3_cross(edge, v3_sub(self->position, corners[k])), winding) <= 0)
            return true;
    }
    uint32_t copy = scene->surfaces[triangle].copy;
    if (agreement > 0)
        self->twin = pl_min_u32(self->twin, copy);
    else if (copy == scene->surfaces[self->triangle].copy)
        self->has_reverse = true;
    return true;
}

typedef struct twinning {
    pl_sites *sites;
    bool *has_reverse; /* for each site */
} twinning;

static void find_twins(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const twinning *self = context;
    const pl_scene *scene = self->sites->scene;
    for (uint32_t site = begin; site < end; site++) {
        uint32_t triangle = self->sites->places[site].triangle;
        if (!is_solid(scene, triangle))
            continue;
        vec3 at = self->sites->positions[site];
        const pl_surface *surface = &scene->surfaces[triangle];
        float tolerance = pl_max(2 * surface->clearance, pl_min(TWIN_GAP, 1e-3f * sqrtf(surface->area)));
        vec3 reach = {tolerance, tolerance, tolerance};
        twin_search search = {scene, triangle, at, tolerance, PL_NONE, false};
        pl_triangles_near(scene, (pl_box){v3_sub(at, reach), v3_add(at, reach)}, visit_neighbour, &search);
        self->sites->records[site].twin = search.twin;
        self->has_reverse[site] = search.has_reverse;
    }
}

bool pl_spread_sites(pl_job *job, pl_arena *arena, const pl_scene *scene, pl_site *records, uint32_t most,
                     pl_sites *sites)
{
    *sites = (pl_sites){.scene = scene, .records = records};
    sites->places = PL_NEW(job, arena, pl_place, most);
    sites->positions = PL_NEW(job, arena, vec3, most);
    sites->firsts = PL_NEW(job, arena, uint32_t, (size_t)scene->triangle_count + 1);
    sites->is_two_sided = PL_NEW(job, arena, bool, scene->copy_count);
    float *areas = PL_NEW(job, arena, float, scene->triangle_count);
    float *widths = PL_NEW(job, arena, float, scene->copy_count);
    bool *has_reverse = PL_NEW(job, arena, bool, most);
    if (!pl_running(job))
        return false;
    spread(sites, areas, widths, most);
    if (!pl_parallel_for(job, sites->count, 256, find_twins, &(twinning){sites, has_reverse}))
        return false;
    for (uint32_t copy = 0; copy < scene->copy_count; copy++) {
        uint32_t first = sites->firsts[scene->first_triangles[copy]];
        uint32_t end = sites->firsts[scene->first_triangles[copy + 1]];
        uint32_t reversed = 0;
        for (uint32_t site = first; site < end; site++)
            reversed += has_reverse[site];
        sites->is_two_sided[copy] = 2 * reversed > end - first;
    }
    return true;
}

/* Past MOST_VEILS other surfaces, there is none. */
pl_place pl_first_solid(const pl_scene *scene, vec3 origin, vec3 direction, float reach)
{
    pl_tracer tracer = {.scene = scene};
    for (uint32_t veil = 0; veil < MOST_VEILS && reach > 0; veil++) {
        pl_ray ray;
        pl_aim(&ray, origin, direction, reach);
        if (!pl_trace_wall(&tracer, &ray, false))
            break;
        pl_place place = {ray.triangle, ray.weights};
        if (is_solid(scene, ray.triangle))
            return place;
        origin = pl_spot_at(scene, place, !pl_hits_back(scene, ray.triangle, direction)).position;
        reach -= ray.distance;
    }
    return (pl_place){.triangle = PL_NONE};
}

static uint32_t side_met(const pl_scene *scene, uint32_t triangle, vec3 direction)
{
    return v3_dot(lit_facing(scene, triangle), direction) > 0;
}

/* Sites lie in the order of the triangles, and within one by their distance from its first corner. */
static uint32_t site_near(const pl_sites *sites, pl_place place, vec3 position)
{
    uint32_t first = sites->firsts[place.triangle];
    float count = (float)(sites->firsts[place.triangle + 1] - first);
    float along = pl_clamp(pl_square(place.weights.x + place.weights.y), 0, 1);
    uint32_t middle = first + (uint32_t)(count * along);
    uint32_t nearest = PL_NONE;
    float least = INFINITY;
    uint32_t end = pl_min_u32(middle + SEARCHED_SITES, sites->count);
    for (uint32_t site = middle - pl_min_u32(middle, SEARCHED_SITES); site < end; site++) {
        vec3 offset = v3_sub(sites->positions[site], position);
        float squared = v3_dot(offset, offset);
        nearest = squared < least ? site : nearest;
        least = pl_min(squared, least);
    }
    return nearest;
}

static uint32_t node_in_sight(const pl_sites *sites, vec3 origin, uint32_t site)
{
    if (site == PL_NONE)
        return PL_NONE;
    const pl_scene *scene = sites->scene;
    pl_place place = sites->places[site];
    vec3 towards = v3_sub(sites->positions[site], origin);
    /* Seen edge on, rounding would decide which side it is. */
    if (fabsf(v3_dot(towards, scene->surfaces[place.triangle].facing)) <= 1e-3f * v3_length(towards))
        return PL_NONE;
    uint32_t side = side_met(scene, place.triangle, towards);
    towards = v3_sub(pl_side_spot(scene, place, side).position, origin);
    return pl_first_solid(scene, origin, towards, 1).triangle == PL_NONE ? 2 * site + side : PL_NONE;
}

pl_sighting pl_look(const pl_sites *sites, vec3 origin, vec3 direction)
{
    const pl_scene *scene = sites->scene;
    pl_place place = pl_first_solid(scene, origin, direction, INFINITY);
    if (place.triangle == PL_NONE)
        return (pl_sighting){.glance = {.copy = PL_NONE}, .place = place, .node = PL_NONE};
    uint32_t copy = scene->surfaces[place.triangle].copy;
    uint32_t side = side_met(scene, place.triangle, direction);
    uint32_t both = PL_LIT_ON_FRONT | PL_LIT_ON_BACK;
    bool is_back = side && (scene->copies[copy].flags & both) != both && !sites->is_two_sided[copy];
    vec3 position = pl_interpolate(scene->corners[place.triangle], place.weights);
    pl_glance glance = {copy, is_back, v3_length(v3_sub(position, origin))};
    return (pl_sighting){glance, place, side,
                         node_in_sight(sites, origin, site_near(sites, place, position))};
}
