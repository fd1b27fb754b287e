#include "bake/solver.h"

/* Beyond so many texels, patches widen in place of multiplying. Mirrored by core/forecast.py. */
#define MOST_PATCHED_TEXELS 8e6
/* A copy that has no texels gets the usual patches, unless that would make more than these
 * and more than it has triangles. */
#define MOST_UNBAKED_PATCHES 4096.0
/* However thin a triangle is, or however its UVs stretch, it crosses only so many cells. */
#define MOST_CELLS_ACROSS 4096.0f
/* Patches have their own width up to so many widths from the chosen copies, and beyond that look no
 * smaller from there than at that distance. */
#define FINE_REACH 12.0f
#define MOST_GROWTH 4.0f

static bool find_sources(pl_job *job, pl_solver *solver, const pl_solver_def *def)
{
    solver->has_sources =
        pl_sources_create(job, &solver->scene, def->lamps, def->lamp_count, def->sky, &solver->sources);
    return solver->has_sources;
}

bool pl_solver_create(pl_job *job, const pl_solver_def *def, pl_solver *solver)
{
    *solver = (pl_solver){0};
    if (def->quality >= PL_QUALITIES)
        return pl_fail(job, PL_BAD_INPUT, "there is no quality %u", def->quality);
    solver->quality = pl_quality_of(def->quality);
    return pl_scene_create(job, &def->scene, &solver->scene) && find_sources(job, solver, def);
}

bool pl_solver_relight(pl_job *job, pl_solver *solver, const pl_solver_def *def)
{
    solver->has_sources = solver->is_lit = false;
    pl_arena_free(&solver->sources.arena);
    return pl_scene_recolour(job, &def->scene, &solver->scene) && find_sources(job, solver, def);
}

/* Sets each baked triangle's texel width, and returns the geometric mean over the texels, or 0. */
static float measure_texels(const pl_scene *scene, pl_atlas atlas, float *widths, double *count)
{
    double logarithms = 0;
    double texels = 0;
    for (uint32_t t = 0; t < scene->triangle_count; t++) {
        const vec2 *uvs = atlas.uvs[t];
        float area = 0.5f * fabsf(v2_cross(v2_sub(uvs[1], uvs[0]), v2_sub(uvs[2], uvs[0])));
        if (atlas.pages[t] == PL_NONE || !(area > 1e-6f && area < 1e9f) || scene->surfaces[t].area == 0)
            continue;
        widths[t] = sqrtf(scene->surfaces[t].area / area);
        logarithms += area * logf(widths[t]);
        texels += area;
    }
    *count = texels;
    return texels > 0 ? (float)exp(logarithms / texels) : 0;
}

static pl_box bounds_of(const pl_scene *scene, uint32_t triangle)
{
    const vec3 *corners = scene->corners[triangle];
    return pl_box_grow(pl_box_grow(pl_box_grow(pl_box_empty(), corners[0]), corners[1]), corners[2]);
}

/* Returns the usual width. */
static float choose_patch_widths(pl_solver *solver, pl_atlas atlas, float texel_size, float *widths)
{
    const pl_scene *scene = &solver->scene;
    double texels;
    float measured = measure_texels(scene, atlas, widths, &texels);
    float across = solver->quality.patch_texels * (float)sqrt(fmax(texels / MOST_PATCHED_TEXELS, 1));
    solver->quality.gather.close_widths = PL_CLOSE_TEXELS / across;
    float usual = across * (measured > 0 ? measured : pl_clamp(texel_size, 1e-15f, PL_FARTHEST));
    for (uint32_t copy = 0; copy < scene->copy_count; copy++) {
        uint32_t first = scene->first_triangles[copy];
        uint32_t end = scene->first_triangles[copy + 1];
        double area = 0;
        for (uint32_t t = first; t < end; t++)
            area += scene->surfaces[t].area;
        float unbaked = pl_max(usual, (float)sqrt(area / fmax(MOST_UNBAKED_PATCHES, end - first)));
        for (uint32_t t = first; t < end; t++) {
            float least = v3_largest(pl_box_size(bounds_of(scene, t))) / MOST_CELLS_ACROSS;
            widths[t] = pl_max(widths[t] > 0 ? across * widths[t] : unbaked, least);
        }
    }
    return usual;
}

static void focus_on_chosen(const pl_scene *scene, const uint32_t *is_chosen, uint32_t *pages, float *widths)
{
    pl_box chosen = pl_box_empty();
    for (uint32_t t = 0; t < scene->triangle_count; t++)
        if (is_chosen[scene->surfaces[t].copy] && scene->surfaces[t].area > 0)
            chosen = pl_box_join(chosen, bounds_of(scene, t));
    for (uint32_t t = 0; t < scene->triangle_count; t++)
        if (!is_chosen[scene->surfaces[t].copy]) {
            pl_box own = bounds_of(scene, t);
            vec3 gap = v3_max(v3_max(v3_sub(own.low, chosen.high), v3_sub(chosen.low, own.high)), (vec3){0});
            if (chosen.low.x <= chosen.high.x)
                widths[t] *= pl_clamp(v3_length(gap) / (FINE_REACH * widths[t]), 1, MOST_GROWTH);
            pages[t] = PL_NONE;
        }
}

bool pl_solver_take_layout(pl_job *job, pl_solver *solver, const pl_layout *layout)
{
    pl_scene *scene = &solver->scene;
    for (uint32_t c = 0; c < scene->copy_count; c++) {
        uint32_t *flags = &scene->copies[c].flags;
        *flags = (*flags & ~(uint32_t)PL_INSIDE_OUT) | (layout->is_inside_out[c] ? PL_INSIDE_OUT : 0);
    }
    solver->is_linked = solver->is_lit = false;
    solver->patch_widths = NULL;
    pl_arena *arena = &solver->laid_out;
    pl_arena_free(arena);
    uint32_t count = scene->triangle_count;
    float *widths = PL_NEW(job, arena, float, count);
    uint32_t *pages = pl_duplicate(job, arena, layout->atlas.pages, count, sizeof *pages);
    solver->atlas =
        (pl_atlas){pl_duplicate(job, arena, layout->atlas.uvs, count, sizeof *layout->atlas.uvs), pages};
    if (!pl_running(job))
        return false;
    solver->usual_patch_width = choose_patch_widths(solver, solver->atlas, layout->texel_size, widths);
    focus_on_chosen(scene, layout->is_chosen, pages, widths);
    solver->patch_widths = widths;
    return true;
}

bool pl_solver_link(pl_job *job, pl_solver *solver)
{
    if (!solver->patch_widths)
        return pl_fail(job, PL_BAD_INPUT, "the network needs the layout");
    solver->is_lit = false;
    pl_arena_free(&solver->network.arena);
    solver->is_linked = pl_network_build(job, &solver->scene, solver->patch_widths, solver->usual_patch_width,
                                         solver->quality.patch_links, &solver->network);
    return solver->is_linked;
}

bool pl_solver_light(pl_job *job, pl_solver *solver, uint32_t bounces)
{
    if (!solver->is_linked || !solver->has_sources || bounces > PL_MOST_BOUNCES)
        return pl_fail(job, PL_BAD_INPUT, "lighting needs the network, the lamps, and at most %d bounces",
                       PL_MOST_BOUNCES);
    pl_arena_free(&solver->patch_light.arena);
    solver->is_lit = pl_patch_light_solve(job, &solver->scene, &solver->network, &solver->sources,
                                          &solver->quality.patch_direct, bounces, &solver->patch_light);
    return solver->is_lit;
}

void pl_solver_destroy(pl_solver *solver)
{
    pl_arena_free(&solver->patch_light.arena);
    pl_arena_free(&solver->network.arena);
    pl_arena_free(&solver->laid_out);
    pl_arena_free(&solver->sources.arena);
    pl_scene_destroy(&solver->scene);
}
