/* Everything that emits light. */
#pragma once

#include "light/lamp_tree.h"
#include "light/sky.h"

typedef struct pl_sources {
    pl_arena arena;
    pl_sky *sky;
    pl_lamp_tree bounced; /* every lamp, at its bounce strength */
    pl_lamp_tree baked;   /* the lamps whose direct light is baked too */
    pl_lamp_tree sunless; /* those, but for the sun */
    pl_lamp_tree sun;     /* the lamp that is marked as the sun, baked or not; or none */
} pl_sources;

/* Adds the scene's emissive triangles and the sky's peaks to the lamps. Free the arena either way. */
bool pl_sources_create(pl_job *job, const pl_scene *scene, const pl_lamp_def *defs, uint32_t def_count,
                       pl_panorama panorama, pl_sources *sources);
