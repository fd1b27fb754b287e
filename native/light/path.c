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

rgba pl_path_radiance(pl_tracer *tracer, const pl_patch_light *light, const pl_path_def *def, pl_ray *ray,
                      float trusted, uint32_t seed)
{
    const pl_patches *patches = &light->network->patches;
    uint64_t lit_by = tracer->view.lit_by;
    rgba sum = {0};
    rgba carried = rgba_grey(1);
    for (uint32_t depth = 0;; depth++, seed = pl_hash(seed)) {
        const rgba *radiance = light->radiance[light->bounces - depth];
        if (ray->triangle == PL_NONE)
            return rgba_add(sum, rgba_mul(carried, radiance[pl_sky_cell(ray->direction)]));
        if (depth == light->bounces)
            return sum;
        pl_candidates candidates = pl_patches_at_hit(patches, ray);
        uint32_t patch = pl_is_settled(candidates, radiance, trusted)
                             ? candidates.first
                             : pl_patch_choose(tracer, patches, candidates, ray);
        if (patch != PL_NONE && (depth >= def->near_hits || candidates.widths >= def->near_widths))
            return rgba_add(sum, rgba_mul(carried, radiance[PL_FIRST_PATCH + patch]));

        bool goes_through;
        carried =
            rgba_mul(carried, rgba_from(scatter(tracer->scene, ray, pl_random(seed, 2), &goes_through)));
        if (patch != PL_NONE && goes_through)
            patch = patches->patches[patch].twin;
        pl_spot spot = pl_spot_at_hit(tracer->scene, ray, candidates.on_back != goes_through);
        spot.bulge = 0;
        tracer->view.lit_by = pl_view_of(tracer->scene, ray->triangle)->lit_by;
        sum = rgba_add(sum, rgba_mul(carried, rgba_from(lamps_at(tracer, light, patch, spot, seed))));
        tracer->view.lit_by = lit_by;

        pl_aim(ray, spot.position, pl_sample_cosine(spot.normal, 1, pl_random2(seed, 3)), INFINITY);
        if (v3_dot(ray->direction, spot.facing) <= 0 || rgba_brightness(carried) == 0)
            return sum;
        carried = rgba_mul(carried, rgba_from(pl_trace_bounce(tracer, ray)));
    }
}
