/* Patches: small parts of one side of the surfaces, each of which holds one value of light.
 *
 * A sheet that is flat, and that nothing touches, is one patch on each side. Any other sheet may lie
 * partly in a sealed room and partly in the sun. Each of its patches has an anchor in the air, and a
 * point belongs to the first patch whose anchor it can see. So light never crosses a wall. */
#pragma once

#include "light/sheets.h"
#include "light/tile.h"
#include "scene/trace.h"

/* Places spread over a sheet in proportion to area. */
typedef struct pl_sheet_places {
    pl_place places[PL_SPOTS];
    uint32_t count;
    float area; /* in cell faces */
} pl_sheet_places;

typedef struct pl_patch {
    vec3 anchor;
    uint32_t sheet;
    uint16_t members; /* a bit for each of the sheet's places */
    bool on_back;
    bool is_twin;
    /* On a translucent sheet: the patch that no hit finds, with the same places on the other side. */
    uint32_t twin;
} pl_patch;

typedef struct pl_patches {
    pl_sheet_table table;
    pl_sheet_places *sheets;
    pl_patch *patches;
    uint32_t count;
} pl_patches;

/* See pl_sheets_find for the widths. Adds to `rays`. */
bool pl_patches_build(pl_job *job, pl_arena *arena, const pl_scene *scene, const float *widths,
                      float usual_width, pl_patches *patches, uint64_t *rays);

/* Lists the patch's places, and returns how many there are. */
uint32_t pl_patch_places(const pl_patches *patches, uint32_t patch, pl_place places[PL_SPOTS]);

/* The patches that a hit may belong to. */
typedef struct pl_candidates {
    uint32_t first, count;
    bool is_certain;
    bool on_back;
    bool is_shut; /* see pl_side_is_shut */
    float widths; /* the ray's length, in widths of the patch */
} pl_candidates;

PL_INLINE pl_candidates pl_patches_at(const pl_patches *patches, uint32_t kind, uint64_t key,
                                      bool against_winding, float distance)
{
    const pl_sheet_slot *slot = pl_sheet_slot_of(&patches->table, key);
    bool on_back = against_winding != (bool)(kind & PL_KIND_MIRRORED);
    return (pl_candidates){slot->first + (on_back ? slot->patches[0] : 0),
                           slot->patches[on_back],
                           slot->is_undivided[on_back],
                           on_back,
                           kind & (on_back ? PL_KIND_SHUT_BACK : PL_KIND_SHUT_FRONT),
                           distance * pl_cells_per_unit(&patches->table, kind)};
}

PL_INLINE pl_candidates pl_patches_at_hit(const pl_patches *patches, const pl_ray *ray)
{
    uint32_t kind = patches->table.kinds[ray->triangle];
    uint64_t key =
        pl_sheet_key_at(&patches->table, kind, v3_step(ray->origin, ray->direction, ray->distance));
    return pl_patches_at(patches, kind, key, v3_dot(ray->winding, ray->direction) > 0, ray->distance);
}

/* The side of the surface that the ray hit, a little way back along the ray: a hit right beside a
 * wall must not end up behind it. */
PL_INLINE pl_spot pl_spot_at_hit(const pl_scene *scene, const pl_ray *ray, bool on_back)
{
    pl_spot spot = pl_spot_at(scene, (pl_place){ray->triangle, ray->weights}, on_back);
    float back = pl_min(4 * scene->surfaces[ray->triangle].clearance, 0.5f * ray->distance);
    if (v3_dot(spot.facing, ray->direction) < 0)
        spot.position = v3_step(spot.position, ray->direction, -back);
    return spot;
}

/* The candidate that the hit belongs to, or PL_NONE. */
uint32_t pl_patch_choose(pl_tracer *tracer, const pl_patches *patches, pl_candidates candidates,
                         const pl_ray *ray);
