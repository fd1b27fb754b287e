#include "probes/sight.h"

#include "base/parallel.h"

#include <string.h>

typedef struct looking {
    const pl_scene *scene;
    const pl_sight *sight;
    pl_patch_light light;
    _Atomic uint64_t rays;
} looking;

static vec3 radiance_along(const looking *self, pl_tracer *tracer, pl_ray *ray, uint32_t seed)
{
    static const pl_path_def SHARP = {.is_sharp = true};
    vec3 emitted = {0};
    if (ray->triangle != PL_NONE)
        emitted = pl_colour_at(self->scene, &pl_material_of(self->scene, ray->triangle)->emission,
                               (pl_place){ray->triangle, ray->weights});
    rgba reflected = pl_path_radiance(tracer, &self->light, &SHARP, ray, 0, seed);
    return v3_add(emitted, v3_max((vec3){reflected.r, reflected.g, reflected.b}, (vec3){0}));
}

static void look_run(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    looking *self = context;
    const pl_sight *sight = self->sight;
    pl_tracer tracer = pl_probe_tracer(self->scene);
    for (uint32_t first = begin; first < end; first += PL_LANES) {
        pl_packet packet;
        for (uint32_t lane = 0; lane < PL_LANES; lane++) {
            uint32_t i = pl_min_u32(first + lane, end - 1);
            pl_aim_lane(&packet, lane, sight->eyes[i / sight->direction_count],
                        sight->directions[i % sight->direction_count], INFINITY);
        }
        if (sight->radiance)
            pl_trace_bounces(&tracer, &packet);
        else
            pl_trace_walls(&tracer, &packet, false);
        for (uint32_t i = first; i < pl_min_u32(first + PL_LANES, end); i++) {
            pl_ray ray;
            pl_lane_to_ray(&packet, i - first, &ray);
            if (sight->radiance)
                sight->radiance[i] =
                    v3_multiply(radiance_along(self, &tracer, &ray, pl_hash(i % sight->direction_count)),
                                v3_lane(&packet.tint, i - first));
            else
                sight->distances[i] = ray.distance;
        }
    }
    atomic_fetch_add(&self->rays, tracer.rays);
}

bool pl_look_around(pl_job *job, const pl_solver *solver, const pl_sight *sight, uint64_t *rays)
{
    if (!solver->is_lit)
        return pl_fail(job, PL_BAD_INPUT, "probes need lit patches");
    for (uint32_t i = 0; i < sight->eye_count; i++)
        if (!pl_is_within_reach(sight->eyes[i]))
            return pl_fail(job, PL_BAD_INPUT, "eye %u is too far away", i);
    for (uint32_t i = 0; i < sight->direction_count; i++)
        if (!(fabsf(v3_length(sight->directions[i]) - 1) < 0.01f))
            return pl_fail(job, PL_BAD_INPUT, "direction %u does not have length 1", i);
    /* With every patch taken for uneven, each hit shows its own colour and its own shadow. */
    pl_arena arena = {0};
    looking self = {.scene = &solver->scene, .sight = sight, .light = solver->patch_light};
    self.light.is_uneven = PL_NEW(job, &arena, bool, solver->network.patches.count);
    if (self.light.is_uneven)
        memset(self.light.is_uneven, true, solver->network.patches.count);
    pl_parallel_for(job, sight->eye_count * sight->direction_count, 1024, look_run, &self);
    pl_arena_free(&arena);
    *rays += self.rays;
    return pl_running(job);
}
