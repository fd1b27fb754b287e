/* The surfaces of the world: every copy's triangles, flattened, with their materials. */
#pragma once

#include "base/memory.h"
#include "scene/embree.h"

enum { PL_MAX_TRIANGLES = 50000000 };

/* Beyond this, squares of areas overflow. */
#define PL_FARTHEST 1e9f

/* The records below are mirrored by core/records.py. */

typedef struct pl_texel16 {
    uint16_t r, g, b;
} pl_texel16;

typedef struct pl_channel {
    vec3 factor;
    uint32_t first_texel, width, height; /* a width of 0: no texture */
} pl_channel;

/* A ray passes with the chance max(transmit). Albedo and translucency apply to rays that stop. */
typedef struct pl_material {
    pl_channel albedo, translucency, emission, transmit;
} pl_material;

typedef struct pl_mesh {
    uint32_t first_vertex, vertex_count, first_triangle, triangle_count;
} pl_mesh;

/* How a receiver sees the world: which lamps light it, and which level of detail stands in for its
 * own model. All but a few copies share view 0. */
typedef struct pl_view {
    uint64_t lit_by;
    uint32_t lod_group, lod_level; /* both 0 unless it is a coarser level */
} pl_view;

enum {
    PL_CASTS_SHADOW = 1,
    PL_BOUNCES_LIGHT = 2,
    PL_LIT_ON_FRONT = 4,
    PL_LIT_ON_BACK = 8,
    PL_INSIDE_OUT = 16
};

typedef struct pl_copy {
    uint64_t shadows; /* bit k: it blocks lamps whose shadow link is k */
    vec3 axes[3];     /* world from object */
    vec3 origin;
    uint32_t mesh, first_slot, slot_count, flags, view, lod_group;
} pl_copy;

typedef struct pl_scene_def {
    const vec3 *positions;
    const uint32_t (*triangles)[3]; /* counted from the mesh's first vertex */
    const vec3 (*normals)[3];
    const vec2 (*uvs)[3];
    const float (*tangents)[3][4]; /* MikkTSpace, with the bitangent's sign last; or NULL */
    const uint32_t *triangle_slots;
    const pl_mesh *meshes;
    const pl_copy *copies;
    const pl_view *views;
    const uint32_t *slot_materials;
    const pl_material *materials;
    const pl_texel16 *texels;
    uint32_t vertex_count, triangle_count, mesh_count, copy_count, view_count, slot_count, material_count,
        texel_count;
    const char *embree_path;
} pl_scene_def;

/* What a triangle is to rays. Each level-of-detail tier has its own four bits. */
enum {
    PL_STOPS_BOUNCE = 1,
    PL_FILTERS_BOUNCE = 2,
    PL_STOPS_SHADOW = 4,
    PL_FILTERS_SHADOW = 8,
    PL_TIER_PLAIN = 0x001,
    PL_TIER_FINEST = 0x010,
    PL_TIER_COARSE = 0x100,
    PL_EVERY_TIER = PL_TIER_PLAIN | PL_TIER_FINEST | PL_TIER_COARSE,
};

typedef struct pl_surface {
    vec3 normals[3];
    vec2 uvs[3];
    vec3 facing;     /* the front's unit normal */
    float clearance; /* how far off it a ray must start, given the precision of its corners */
    float inset;     /* the same distance from its edges, as a barycentric weight */
    float area;      /* 0: degenerate, and unseen by any ray */
    uint32_t copy, material;
    uint16_t mask;
    bool is_curved; /* its normals are not `facing` */
} pl_surface;

typedef struct pl_tangents {
    vec3 corners[3];
    float sign; /* of the bitangent on the front */
} pl_tangents;

typedef struct pl_scene {
    pl_arena arena;
    pl_arena colours;   /* holds `materials` and `texels` */
    vec3 (*corners)[3]; /* each copy's triangles in turn */
    pl_surface *surfaces;
    pl_tangents *tangents; /* or NULL */
    pl_copy *copies;
    uint32_t *first_triangles; /* for each copy, and one more */
    pl_view *views;
    pl_material *materials;
    pl_texel16 *texels;
    uint32_t triangle_count, copy_count, material_count, texel_count;
    uint32_t masks; /* of all triangles together */
    pl_embree embree;
    void *device;
    /* Two hierarchies of the same triangles. No ray slips between two triangles of the watertight one,
     * to carry the sun into a sealed room. Bounce rays take the other, which is a third faster: one in
     * a million may slip, and weighs next to nothing. */
    void *watertight, *fast;
} pl_scene;

/* Checks and copies the arrays. Once built, any thread may read the scene. Destroy it either way. */
bool pl_scene_create(pl_job *job, const pl_scene_def *def, pl_scene *scene);
void pl_scene_destroy(pl_scene *scene);

/* Takes only the materials and the texels of `def`. They must be as many, and as opaque, as before. */
bool pl_scene_recolour(pl_job *job, const pl_scene_def *def, pl_scene *scene);

bool pl_channel_is_valid(const pl_channel *channel, uint32_t texel_count);

/* Whether that side of the triangle faces the inside of a solid, as far as its copy tells. */
static inline bool pl_side_is_shut(const pl_scene *scene, uint32_t triangle, bool back)
{
    uint32_t flags = scene->copies[scene->surfaces[triangle].copy].flags;
    return !(flags & (back != (bool)(flags & PL_INSIDE_OUT) ? PL_LIT_ON_BACK : PL_LIT_ON_FRONT));
}

static inline const pl_view *pl_view_of(const pl_scene *scene, uint32_t triangle)
{
    return &scene->views[scene->copies[scene->surfaces[triangle].copy].view];
}
