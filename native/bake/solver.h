/* What every output shares: the scene, its sources of light, the network and the light on its patches.
 * Each stage needs the ones before it, and can be run again. One thread calls at a time. */
#pragma once

#include "atlas/texels.h"
#include "bake/quality.h"

typedef struct pl_solver {
    pl_scene scene;
    pl_sources sources;
    pl_quality quality;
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

/* Builds the network, with patches that suit the atlas's texels or, if it has none, `texel_size`.
 * `is_inside_out` marks the copies whose backs other surfaces should take for their outsides. */
bool pl_solver_link(pl_job *job, pl_solver *solver, pl_atlas atlas, float texel_size,
                    const uint32_t *is_inside_out);

bool pl_solver_light(pl_job *job, pl_solver *solver, uint32_t bounces);
void pl_solver_destroy(pl_solver *solver);
