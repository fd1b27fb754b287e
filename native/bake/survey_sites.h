/* The survey's sites, and the rays that go between them. */
#pragma once

#include "bake/survey.h"

/* Side s of site i is node 2 i + s. */
typedef struct pl_sites {
    const pl_scene *scene;
    pl_site *records;
    pl_place *places;
    vec3 *positions;
    uint32_t *firsts;   /* for each triangle, and one more */
    bool *is_two_sided; /* for each copy: its faces come in pairs, back to back */
    uint32_t count;
} pl_sites;

/* Fills at most `most` records, up to their area. Coarse levels of detail get no sites. */
bool pl_spread_sites(pl_job *job, pl_arena *arena, const pl_scene *scene, pl_site *records, uint32_t most,
                     pl_sites *sites);

/* Point `index` of `count` that cover a triangle evenly. */
vec2 pl_spread_in_triangle(uint32_t seed, uint32_t index, uint32_t count);

/* Sides are counted as in pl_site. */
pl_spot pl_side_spot(const pl_scene *scene, pl_place place, uint32_t side);

/* The first surface within `reach` times `direction` that stops all light. Its triangle may be PL_NONE. */
pl_place pl_first_solid(const pl_scene *scene, vec3 origin, vec3 direction, float reach);

typedef struct pl_sighting {
    pl_glance glance;
    pl_place place; /* its triangle is PL_NONE for the sky */
    uint32_t side;
    uint32_t node; /* one near the place that is in plain sight too, or PL_NONE */
} pl_sighting;

pl_sighting pl_look(const pl_sites *sites, vec3 origin, vec3 direction);

/* Once the sites know their spaces: flags the triangles of which no part lies in an open one.
 * `is_seen` are those that a ray from an open space has met; it gains more. */
bool pl_find_sealed(pl_job *job, const pl_sites *sites, atomic_bool *is_seen, uint8_t *is_sealed);

PL_INLINE uint32_t pl_node_flags(const pl_sites *sites, uint32_t node)
{
    return sites->records[node / 2].space_flags[node % 2];
}
