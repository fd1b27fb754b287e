/* What every output shares: the scene, its sources of light, the network and the light on its patches.
 * Each stage needs the ones before it, and can be run again. One thread calls at a time. */
#pragma once

#include "atlas/texels.h"
#include "bake/quality.h"

typedef struct pl_solver {
    pl_scene scene;
    pl_sources sources;
    pl_quality quality;
    pl_arena laid_out;   /* holds the atlas and the widths */
    pl_atlas atlas;      /* of the chosen copies */
    float *patch_widths; /* for each triangle; NULL until there is a layout */
    float usual_patch_width;
    pl_network network;
    pl_patch_light patch_light;
    bool has_sources, is_linked, is_lit;
} pl_solver;

typedef struct pl_solver_def {
    pl_scene_def scene;
    const pl_lamp_def *lamps;
    uint32_t lamp_count;
    pl_panorama sky;
    uint32_t quality;
} pl_solver_def;

/* Copies what it needs. Destroy the solver either way. */
bool pl_solver_create(pl_job *job, const pl_solver_def *def, pl_solver *solver);

/* Takes the lamps, the sky and the materials of `def` (see pl_scene_recolour), and keeps the network.
 * The patches are then unlit. */
bool pl_solver_relight(pl_job *job, pl_solver *solver, const pl_solver_def *def);

typedef struct pl_layout {
    pl_atlas atlas;
    float texel_size; /* stands in if the atlas has no texels */
    /* Flags for each copy. */
    const uint32_t *is_inside_out; /* other surfaces take its back for its outside */
    const uint32_t *is_chosen;     /* only these get texels, and patches grow with the distance from them */
} pl_layout;

/* Copies the atlas, and picks patches that suit its texels. */
bool pl_solver_take_layout(pl_job *job, pl_solver *solver, const pl_layout *layout);

/* Builds the network. */
bool pl_solver_link(pl_job *job, pl_solver *solver);

bool pl_solver_light(pl_job *job, pl_solver *solver, uint32_t bounces);
void pl_solver_destroy(pl_solver *solver);
