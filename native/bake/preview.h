/* The picture of a page while it is baked: flat light with the sun in it, and no gutters. Each tile is first
 * sketched, and later shows what was traced. Nothing here changes the bake. */
#pragma once

#include "bake/lightmap.h"
#include "bake/sketch.h"

/* Where the artist looks from. Mirrored by core/lightmaps.py. */
typedef struct pl_viewer {
    float clip_from_world[4][4]; /* by rows */
    vec3 eye;
    float eye_weight; /* 0 for a parallel view, where `eye` is the direction towards it */
} pl_viewer;

/* What a few of a tile's texels tell. Mirrored by core/lightmaps.py. */
typedef struct pl_tile_sight {
    float distance;
    uint32_t is_seen;
    uint32_t texels;
} pl_tile_sight;

typedef struct pl_tile_brightness {
    float sketched; /* where it is greatest, over a few texels */
    float shown;    /* the mean */
} pl_tile_brightness;

bool pl_preview_sketch(pl_job *job, const pl_lightmap *page, const pl_sketch *sketch, const pl_wish *wish,
                       pl_tile_list list, rgba *picture);

/* The tiles' traced light, with the gathered part blurred within each. */
bool pl_preview_traced(pl_job *job, const pl_lightmap *page, pl_tile_list list, rgba *picture);

/* These fill a record for each tile of the page. */
bool pl_preview_sights(pl_job *job, const pl_lightmap *page, const pl_viewer *viewer, pl_tile_sight *sights);
bool pl_preview_brightness(pl_job *job, const pl_lightmap *page, const pl_sketch *sketch, const rgba *picture,
                           pl_tile_brightness *brightness);
