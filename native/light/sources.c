#include "light/sources.h"

/* As in Cycles, an emitter that diffuse rays cannot see lights nothing. */
static bool emits(const pl_scene *scene, uint32_t triangle)
{
    uint32_t seen = (PL_STOPS_BOUNCE | PL_FILTERS_BOUNCE) * (PL_TIER_PLAIN | PL_TIER_FINEST);
    return scene->surfaces[triangle].mask & seen &&
           v3_largest(pl_material_of(scene, triangle)->emission.factor) > 0;
}

/* The lamps as bounces see them: `lamps` themselves if that is the same. */
static const pl_lamp *at_bounce_strength(pl_job *job, pl_arena *arena, const pl_lamp *lamps, uint32_t count,
                                         const pl_lamp_def *defs, uint32_t def_count)
{
    pl_lamp *scaled = NULL;
    for (uint32_t i = 0; i < def_count; i++) {
        if (defs[i].bounce_strength != 1 && !scaled)
            scaled = pl_duplicate(job, arena, lamps, count, sizeof *lamps);
        if (scaled)
            scaled[i].intensity = v3_scale(lamps[i].intensity, defs[i].bounce_strength);
    }
    return scaled ? scaled : lamps;
}

bool pl_sources_create(pl_job *job, const pl_scene *scene, const pl_lamp_def *defs, uint32_t def_count,
                       pl_panorama panorama, pl_sources *sources)
{
    *sources = (pl_sources){0};
    pl_arena *arena = &sources->arena;
    size_t most = (size_t)def_count + PL_MOST_PEAKS;
    for (uint32_t t = 0; t < scene->triangle_count; t++)
        most += emits(scene, t);
    pl_lamp *lamps = PL_NEW(job, arena, pl_lamp, most);
    sources->sky = PL_NEW(job, arena, pl_sky, 1);
    if (!pl_running(job) || !pl_sky_build(job, panorama, sources->sky))
        return false;

    uint32_t count = 0;
    uint32_t flags = 0;
    for (; count < def_count; count++) {
        if (!pl_lamp_from_def(scene, &defs[count], &lamps[count]))
            return pl_fail(job, PL_BAD_INPUT, "lamp %u has a value that is not finite or out of range",
                           count);
        flags |= defs[count].flags;
    }
    /* A black triangle is overwritten by the next. */
    for (uint32_t t = 0; t < scene->triangle_count; t++)
        if (emits(scene, t) && pl_running(job)) {
            lamps[count] = pl_lamp_from_triangle(scene, t);
            count += v3_brightness(lamps[count].intensity) > 0;
        }
    for (uint32_t i = 0; i < sources->sky->peak_count; i++)
        lamps[count++] = sources->sky->peaks[i];

    /* Emissive triangles may be many, so a tree is built again only where it differs. */
    const pl_lamp *bounced = at_bounce_strength(job, arena, lamps, count, defs, def_count);
    pl_lamp_tree_build(job, arena, bounced, count, 0, 0, &sources->bounced);
    sources->baked = sources->bounced;
    if (bounced != lamps || flags & PL_LAMP_BOUNCE_ONLY)
        pl_lamp_tree_build(job, arena, lamps, count, 0, PL_LAMP_BOUNCE_ONLY, &sources->baked);
    sources->sunless = sources->baked;
    if (flags & PL_LAMP_THE_SUN)
        pl_lamp_tree_build(job, arena, lamps, count, 0, PL_LAMP_BOUNCE_ONLY | PL_LAMP_THE_SUN,
                           &sources->sunless);
    return pl_lamp_tree_build(job, arena, lamps, def_count, PL_LAMP_THE_SUN, 0, &sources->sun);
}
