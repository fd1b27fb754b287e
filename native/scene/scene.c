#include "scene/scene.h"

#include "base/parallel.h"
#include "scene/hierarchy.h"

static bool is_within(uint32_t first, uint64_t count, uint32_t total)
{
    return first + count <= total;
}

bool pl_channel_is_valid(const pl_channel *channel, uint32_t texel_count)
{
    vec3 factor = channel->factor;
    return v3_finite(factor) && factor.x >= 0 && factor.y >= 0 && factor.z >= 0 &&
           (channel->width == 0) == (channel->height == 0) &&
           is_within(channel->first_texel, (uint64_t)channel->width * channel->height, texel_count);
}

static bool check_materials(pl_job *job, const pl_scene_def *def)
{
    for (uint32_t m = 0; m < def->material_count; m++) {
        const pl_material *material = &def->materials[m];
        const pl_channel *channels[] = {&material->albedo, &material->translucency, &material->emission,
                                        &material->transmit};
        for (uint32_t c = 0; c < 4; c++)
            if (!pl_channel_is_valid(channels[c], def->texel_count))
                return pl_fail(job, PL_BAD_INPUT, "material %u has a bad colour or texture", m);
    }
    for (uint32_t s = 0; s < def->slot_count; s++)
        if (def->slot_materials[s] >= def->material_count)
            return pl_fail(job, PL_BAD_INPUT, "slot %u uses missing material %u", s, def->slot_materials[s]);
    return true;
}

static bool check_copies(pl_job *job, const pl_scene_def *def, uint32_t *first_triangles)
{
    for (uint32_t m = 0; m < def->mesh_count; m++) {
        const pl_mesh *mesh = &def->meshes[m];
        if (!is_within(mesh->first_vertex, mesh->vertex_count, def->vertex_count) ||
            !is_within(mesh->first_triangle, mesh->triangle_count, def->triangle_count))
            return pl_fail(job, PL_BAD_INPUT, "mesh %u reaches past its arrays", m);
    }
    for (uint32_t c = 0; c < def->copy_count; c++) {
        const pl_copy *copy = &def->copies[c];
        if (copy->mesh >= def->mesh_count || copy->view >= def->view_count || copy->slot_count == 0 ||
            !is_within(copy->first_slot, copy->slot_count, def->slot_count))
            return pl_fail(job, PL_BAD_INPUT, "copy %u uses a missing mesh, view or material slot", c);
        first_triangles[c + 1] = first_triangles[c] + def->meshes[copy->mesh].triangle_count;
        if (first_triangles[c + 1] > PL_MAX_TRIANGLES)
            return pl_fail(job, PL_BAD_INPUT,
                           "the scene has over %d triangles, copies included; give some the role Ignored",
                           PL_MAX_TRIANGLES);
    }
    return true;
}

static vec3 transform(const vec3 axes[3], vec3 v)
{
    return v3_step(v3_step(v3_scale(axes[0], v.x), axes[1], v.y), axes[2], v.z);
}

static uint16_t mask_of(const pl_scene *scene, const pl_copy *copy, const pl_material *material)
{
    bool is_clear = v3_largest(material->transmit.factor) > 0;
    uint32_t mask = (copy->flags & PL_BOUNCES_LIGHT ? PL_STOPS_BOUNCE : 0) |
                    (copy->flags & PL_CASTS_SHADOW ? PL_STOPS_SHADOW : 0);
    uint32_t tier = scene->views[copy->view].lod_level ? PL_TIER_COARSE
                    : copy->lod_group                  ? PL_TIER_FINEST
                                                       : PL_TIER_PLAIN;
    return (uint16_t)((mask << is_clear) * tier);
}

/* Sets the surface's facing, area and margins. `handedness` is -1 for a mirrored copy. */
static void measure(const vec3 corners[3], float handedness, pl_surface *surface)
{
    vec3 reach = v3_max(v3_abs(corners[0]), v3_max(v3_abs(corners[1]), v3_abs(corners[2])));
    vec3 edges[3] = {v3_sub(corners[1], corners[0]), v3_sub(corners[2], corners[0]),
                     v3_sub(corners[2], corners[1])};
    float longest = pl_max(v3_length(edges[0]), pl_max(v3_length(edges[1]), v3_length(edges[2])));
    vec3 winding = v3_cross(v3_scale(edges[0], 1 / longest), edges[1]);
    float height = v3_length(winding);
    if (!(v3_largest(reach) < PL_FARTHEST && height > 1e-7f * longest && height * longest > 1e-17f))
        return;
    surface->facing = v3_scale(winding, handedness / height);
    surface->area = 0.5f * height * longest;
    /* Rounding moves a point off the plane by a few last bits of each coordinate, and moves the plane
     * by as much of the edges' length. A level floor at height 0 needs almost nothing. */
    surface->clearance =
        1e-6f * v3_dot(v3_abs(surface->facing), reach) + 2e-7f * (longest + v3_largest(reach));
    surface->inset = pl_min(2e-6f * (v3_largest(reach) + longest) / height, 0.3f);
}

typedef struct flattening {
    pl_job *job;
    const pl_scene_def *def;
    pl_scene *scene;
} flattening;

static void flatten_triangle(const flattening *self, uint32_t copy_index, uint32_t triangle)
{
    const pl_scene_def *def = self->def;
    const pl_copy *copy = &def->copies[copy_index];
    const pl_mesh *mesh = &def->meshes[copy->mesh];
    uint32_t source = mesh->first_triangle + triangle - self->scene->first_triangles[copy_index];
    vec3 *corners = self->scene->corners[triangle];
    pl_surface *surface = &self->scene->surfaces[triangle];
    bool is_finite = true;
    for (uint32_t k = 0; k < 3; k++) {
        uint32_t vertex = def->triangles[source][k];
        if (vertex >= mesh->vertex_count) {
            pl_fail(self->job, PL_BAD_INPUT, "triangle %u uses missing vertex %u", source, vertex);
            return;
        }
        corners[k] = v3_add(copy->origin, transform(copy->axes, def->positions[mesh->first_vertex + vertex]));
        is_finite = is_finite && v3_finite(corners[k]);
    }
    const vec3 *axes = copy->axes;
    vec3 cofactors[3] = {v3_cross(axes[1], axes[2]), v3_cross(axes[2], axes[0]), v3_cross(axes[0], axes[1])};
    float handedness = copysignf(1, v3_dot(axes[0], cofactors[0]));
    if (is_finite)
        measure(corners, handedness, surface);

    surface->copy = copy_index;
    surface->material =
        def->slot_materials[copy->first_slot + pl_min_u32(def->triangle_slots[source], copy->slot_count - 1)];
    surface->mask = surface->area > 0 ? mask_of(self->scene, copy, &def->materials[surface->material]) : 0;
    for (uint32_t k = 0; k < 3; k++) {
        vec3 normal = v3_unit(v3_scale(transform(cofactors, def->normals[source][k]), handedness));
        float agreement = v3_dot(normal, surface->facing);
        /* A normal that points through its own face is damage, not shading. */
        bool is_bent = agreement > 0 && agreement < 0.99999f;
        surface->normals[k] = is_bent ? normal : surface->facing;
        surface->is_curved = surface->is_curved || is_bent;
        surface->uvs[k] = def->uvs[source][k];
        if (def->tangents) {
            const float *given = def->tangents[source][k];
            pl_tangents *tangents = &self->scene->tangents[triangle];
            tangents->corners[k] = v3_unit(transform(axes, (vec3){given[0], given[1], given[2]}));
            tangents->sign = copysignf(1, handedness * given[3]);
        }
    }
}

static void flatten(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const flattening *self = context;
    const uint32_t *firsts = self->scene->first_triangles;
    uint32_t copy = 0;
    for (uint32_t step = 1u << 30; step; step /= 2)
        if (copy + step < self->scene->copy_count && firsts[copy + step] <= begin)
            copy += step;
    for (uint32_t triangle = begin; triangle < end; triangle++) {
        while (firsts[copy + 1] <= triangle)
            copy++;
        flatten_triangle(self, copy, triangle);
    }
}

bool pl_scene_recolour(pl_job *job, const pl_scene_def *def, pl_scene *scene)
{
    if (def->material_count != scene->material_count)
        return pl_fail(job, PL_BAD_INPUT, "the scene has %u materials, not %u", scene->material_count,
                       def->material_count);
    pl_arena colours = {0};
    pl_material *materials =
        pl_duplicate(job, &colours, def->materials, def->material_count, sizeof(pl_material));
    pl_texel16 *texels = pl_duplicate(job, &colours, def->texels, def->texel_count, sizeof(pl_texel16));
    if (!pl_running(job) || !check_materials(job, def)) {
        pl_arena_free(&colours);
        return false;
    }
    pl_arena_free(&scene->colours);
    scene->colours = colours;
    scene->materials = materials;
    scene->texels = texels;
    scene->texel_count = def->texel_count;
    return true;
}

bool pl_scene_create(pl_job *job, const pl_scene_def *def, pl_scene *scene)
{
    *scene = (pl_scene){.copy_count = def->copy_count, .material_count = def->material_count};
    pl_arena *arena = &scene->arena;
    scene->first_triangles = PL_NEW(job, arena, uint32_t, (size_t)def->copy_count + 1);
    if (!pl_running(job) || !pl_scene_recolour(job, def, scene) ||
        !check_copies(job, def, scene->first_triangles))
        return false;
    scene->triangle_count = scene->first_triangles[def->copy_count];
    scene->corners = pl_allocate(job, arena, scene->triangle_count, sizeof *scene->corners);
    scene->surfaces = PL_NEW(job, arena, pl_surface, scene->triangle_count);
    scene->tangents = def->tangents ? PL_NEW(job, arena, pl_tangents, scene->triangle_count) : NULL;
    scene->copies = pl_duplicate(job, arena, def->copies, def->copy_count, sizeof(pl_copy));
    scene->views = pl_duplicate(job, arena, def->views, def->view_count, sizeof(pl_view));
    pl_job_span(job, 0.3f);
    return pl_parallel_for(job, scene->triangle_count, 4096, flatten, &(flattening){job, def, scene}) &&
           pl_hierarchy_build(job, scene, def->embree_path);
}

void pl_scene_destroy(pl_scene *scene)
{
    pl_hierarchy_release(scene);
    pl_arena_free(&scene->colours);
    pl_arena_free(&scene->arena);
}
