/* The texels of one page, and the surface that each stands for. */
#pragma once

#include "base/cluster.h"
#include "scene/surface.h"

enum { PL_TEXEL_PLACES = 16 };

/* Where the scene's triangles lie in the lightmaps. */
typedef struct pl_atlas {
    const vec2 (*uvs)[3];  /* for each triangle, in texels */
    const uint32_t *pages; /* for each triangle, or PL_NONE */
} pl_atlas;

typedef struct pl_texel {
    pl_place place; /* its centre, or as near as the surface comes */
    vec3 position;  /* there, on the lit side */
    vec3 normal;
    float width;    /* in the world */
    float headroom; /* the free distance above it; see atlas/texel_links.h */
    float raise;    /* how far above the surface its light is taken */
    uint32_t pixel;
    pl_run triangles; /* that touch it, in pl_texels.triangles */
    uint16_t open;    /* a bit for each of its places that no wall parts from `place` */
    bool is_by_wall;
    bool is_by_lid;
    bool is_covered; /* by a lid so close that nobody sees it */
} pl_texel;

typedef struct pl_texels {
    const pl_scene *scene;
    pl_atlas atlas;
    uint32_t page, width, height;
    uint32_t *on_page; /* the triangles that lie on it and have area, ascending */
    uint32_t on_page_count;
    pl_texel *texels; /* in the order of their pixels */
    uint32_t count;
    uint32_t *at_pixel; /* a texel, or PL_NONE */
    uint32_t *triangles;
    pl_placed *order; /* the texels, in tiles */
    pl_clusters tiles;
} pl_texels;

/* Finds every texel that a triangle touches, and groups them in tiles of at most `tile_size`.
 * The fields from `scene` to `height` are set by the caller. */
bool pl_texels_find(pl_job *job, pl_arena *arena, uint32_t tile_size, pl_texels *texels);

/* Spreads `count` places over the texel. Each even one mirrors the next, and the first 2, 4 or 8 are
 * spread evenly too. Each `pattern` has other places. Returns a bit for each place that lies on the texel's
 * surface. */
uint32_t pl_texel_places(const pl_texels *texels, const pl_texel *texel, uint32_t count, uint32_t pattern,
                         pl_place *places);

/* The texel's centre if a triangle covers it, else the middle of the largest piece. */
pl_place pl_texel_centre(const pl_texels *texels, const pl_texel *texel);

void pl_texel_move(const pl_scene *scene, pl_texel *texel, pl_place place);

/* The step in the world for one texel along x and along y. Zero if the triangle has no area on the page. */
void pl_texel_steps(const pl_scene *scene, pl_atlas atlas, uint32_t triangle, vec3 steps[2]);

/* The mean length of those steps. Zero if they are of no use. */
float pl_texel_width(const pl_scene *scene, pl_atlas atlas, uint32_t triangle);

/* The texel of this page at the place, or PL_NONE. */
uint32_t pl_texel_at(const pl_texels *texels, pl_place place);

PL_INLINE uint32_t pl_lit_sides(const pl_scene *scene, uint32_t triangle)
{
    return scene->copies[scene->surfaces[triangle].copy].flags & (PL_LIT_ON_FRONT | PL_LIT_ON_BACK);
}

PL_INLINE pl_spot pl_lit_spot(const pl_scene *scene, pl_place place)
{
    return pl_spot_at(scene, place, pl_lit_sides(scene, place.triangle) == PL_LIT_ON_BACK);
}
