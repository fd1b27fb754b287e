/* The light that arrives at a point in the air, from all directions. */
#pragma once

#include "bake/solver.h"
#include "probes/field.h"
#include "probes/harmonics.h"

enum { PL_FIRST_OCTANT = PL_HARMONICS, PL_FIRST_FACE = PL_FIRST_OCTANT + 8, PL_CHANNELS = PL_FIRST_FACE + 6 };

/* A probe that sees a larger share of backs is behind the scenery, where nobody goes. */
#define PL_BACKSTAGE 0.25f

/* Mirrored by core/field_bake.py. */
typedef struct pl_probe {
    vec3 channels[PL_CHANNELS];
    float sun_visibility;
    float back_share; /* of its rays, those that hit the back of a face */
} pl_probe;

typedef struct pl_probe_effort {
    float rays;         /* where one ray's noise is as large as the light; never fewer than the pilot rays */
    float lamp_samples; /* shared out among the lamps */
    uint32_t halvings;  /* of the spacing, at most */
    float tolerance;    /* the relative error at which a cell of the full spacing is halved */
} pl_probe_effort;

pl_probe_effort pl_probe_effort_of(uint32_t quality);

/* A probe's light depends on its position and on nothing else. Adds to `rays`. */
bool pl_light_probes(pl_job *job, const pl_solver *solver, pl_probe_effort effort, const vec3 *positions,
                     uint32_t count, pl_probe *probes, uint64_t *rays);

/* Makes each of the `count` probes after the first `traced` the mean of its parents, which come before it. */
bool pl_blend_probes(pl_job *job, const pl_parents *parents, uint32_t count, uint32_t traced,
                     pl_probe *probes);

/* The tracer of something that moves: every lamp lights it, and it sees the finest models. */
PL_INLINE pl_tracer pl_probe_tracer(const pl_scene *scene)
{
    return (pl_tracer){.scene = scene, .view = {.lit_by = UINT64_MAX}};
}

PL_INLINE bool pl_is_within_reach(vec3 position)
{
    return v3_finite(position) && v3_largest(v3_abs(position)) <= PL_FARTHEST;
}
