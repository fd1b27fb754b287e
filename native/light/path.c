#include "light/path.h"

#include "light/sampling.h"

/* Irradiance / pi from the lamps. A patch knows which lamp matters, and holds the mean of the others. */
static vec3 lamps_at(pl_tracer *tracer, const pl_patch_light *light, uint32_t patch, pl_spot spot,
                     uint32_t seed)
{
    const pl_lamp_tree *tree = &light->sources->bounced;
    vec3 others = {0};
    const pl_lamp *lamp = NULL;
    float chance = 1;
    if (patch != PL_NONE) {
        others = light->lamps[patch].others;
        lamp = light->lamps[patch].key_lamp != PL_NONE ? &tree->lamps[light->lamps[patch].key_lamp] : NULL;
    } else if (tree->lamp_count) {
        lamp = pl_lamp_pick(tree, 0, &(pl_region){spot.position, 0, spot.normal, 0}, pl_random(seed, 0),
                            &chance);
    }
    return lamp ? v3_step(others, pl_light_spot(tracer, lamp, spot, pl_random2(seed, 1)), 1 / chance)
                : others;
}

/* Reflects, or by chance goes through a translucent surface. Returns the colour over that chance. */
static vec3 scatter(const pl_scene *scene, const pl_ray *ray, float u, bool *goes_through)
{
    const pl_material *material = pl_material_of(scene, ray->triangle);
    pl_place place = {ray->triangle, ray->weights};
    vec3 albedo = pl_colour_at(scene, &material->albedo, place);
    vec3 translucency = pl_colour_at(scene, &material->translucency, place);
    float through = v3_brightness(translucency) / pl_max(v3_brightness(v3_add(albedo, translucency)), 1e-20f);
    *goes_through = u < through;
    return *goes_through ? v3_scale(translucency, 1 / through) : v3_scale(albedo, 1 / (1 - through));
}

static bool has_lamps(const pl_patch_light *light, pl_candidates candidates)
{
    bool any = !candidates.count;
    for (const pl_patch_lamps *each = light->lamps + candidates.first;
         each < light->lamps + candidates.first + candidates.count; each++)
        any = any || each->key_lamp != PL_NONE || v3_largest(each->others) > 0;
    return any;
}

typedef struct path {
    pl_tracer *tracer;
    const pl_patch_light *light;
    const pl_path_def *def;
    pl_ray *ray;
    rgba sum, carried;
    uint32_t depth, seed;
} path;

static void add(path *self, rgba radiance, float weight)
{
    self->sum = rgba_step(self->sum, rgba_mul(self->carried, radiance), weight);
}

/* Lights the hit itself, and sends the ray on. False if the path has ended. */
static bool bounce(path *self, pl_candidates candidates, uint32_t patch, bool is_lit)
{
    pl_tracer *tracer = self->tracer;
    pl_ray *ray = self->ray;
    bool goes_through;
    self->carried = rgba_mul(self->carried,
                             rgba_from(scatter(tracer->scene, ray, pl_random(self->seed, 2), &goes_through)));
    if (patch != PL_NONE && goes_through)
        patch = self->light->network->patches.patches[patch].twin;
    pl_spot spot = pl_spot_at_hit(tracer->scene, ray, candidates.on_back != goes_through);
    spot.bulge = 0;
    if (is_lit || goes_through) {
        uint64_t lit_by = tracer->view.lit_by;
        tracer->view.lit_by = pl_view_of(tracer->scene, ray->triangle)->lit_by;
        add(self, rgba_from(lamps_at(tracer, self->light, patch, spot, self->seed)), 1);
        tracer->view.lit_by = lit_by;
    }
    if (patch != PL_NONE && pl_path_may_end(self->def, candidates, self->depth)) {
        add(self, self->light->linked[self->light->bounces - self->depth - 1][patch], 1);
        return false;
    }
    pl_aim(ray, spot.position, pl_sample_cosine(spot.normal, 1, pl_random2(self->seed, 3)), INFINITY);
    if (v3_dot(ray->direction, spot.facing) <= 0 || rgba_brightness(self->carried) == 0)
        return false;
    self->carried = rgba_mul(self->carried, rgba_from(pl_trace_bounce(tracer, ray)));
    return true;
}

/* Deals with the ray's hit. False if the path has ended. */
static bool step(path *self, float level)
{
    const pl_patch_light *light = self->light;
    const pl_patches *patches = &light->network->patches;
    const rgba *radiance = light->radiance[light->bounces - self->depth];
    if (self->ray->triangle == PL_NONE)
        add(self, radiance[pl_sky_cell(self->ray->direction)], 1);
    if (self->ray->triangle == PL_NONE || self->depth == light->bounces)
        return false;
    pl_candidates candidates = pl_patches_at_hit(patches, self->ray);
    if (!pl_patch_will_do(light, self->def, candidates, self->depth)) {
        bool is_lit = has_lamps(light, candidates);
        return bounce(self, candidates,
                      is_lit ? pl_patch_choose(self->tracer, patches, candidates, self->ray) : PL_NONE,
                      is_lit);
    }
    pl_guess guess = pl_guess_radiance(candidates, radiance, level);
    add(self, guess.radiance, 1);
    if (!pl_is_checked(guess, self->seed))
        return false;
    self->carried = rgba_scale(self->carried, 1 / guess.chance);
    add(self, guess.radiance, -1);
    uint32_t patch = pl_patch_choose(self->tracer, patches, candidates, self->ray);
    if (patch == PL_NONE)
        return bounce(self, candidates, patch, true);
    add(self, radiance[PL_FIRST_PATCH + patch], 1);
    return false;
}

rgba pl_path_radiance(pl_tracer *tracer, const pl_patch_light *light, const pl_path_def *def, pl_ray *ray,
                      float level, uint32_t seed)
{
    path self = {tracer, light, def, ray, .carried = rgba_grey(1), .seed = seed};
    for (; step(&self, level); self.depth++)
        self.seed = pl_hash(self.seed);
    return self.sum;
}
