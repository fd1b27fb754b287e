/* Planes only propose where walls may be. Rays between the regions' anchors decide what is joined, so two
 * spaces that are sealed from each other never become one part. */
#include "probes/cut.h"

#include "atlas/groups.h"
#include "light/sampling.h"
#include "probes/regions.h"

enum { BURIAL_PAIRS = 8 };

/* In widths of the cell: how far beyond a face its other side is looked for, and how far a ray overshoots. */
#define BEYOND 1e-3f
#define OVERSHOOT 1e-4f
#define LEAST_VOLUME 1e-10f

typedef struct cutting {
    pl_tracer *tracer;
    pl_cube cube;
    pl_regions regions;
} cutting;

static bool sees_past(pl_tracer *tracer, vec3 from, vec3 to, float overshoot)
{
    return !pl_wall_between(tracer, from, v3_step(to, v3_unit(v3_sub(to, from)), overshoot));
}

bool pl_air_joins(pl_tracer *tracer, vec3 first, vec3 between, vec3 second, float cell_width)
{
    float overshoot = OVERSHOOT * cell_width + 1e-6f * v3_largest(v3_abs(between));
    return sees_past(tracer, first, between, overshoot) && sees_past(tracer, second, between, overshoot);
}

/* In a solid, most rays hit a back and none reaches the sky. Rays go in opposite pairs, so that the air
 * behind a curtain never sees more than half backs. */
static bool is_buried(pl_tracer *tracer, vec3 position)
{
    uint32_t backs = 0;
    for (uint32_t pair = 0; pair < BURIAL_PAIRS; pair++) {
        float versine;
        vec3 direction = pl_sample_cone((vec3){0, 0, 1}, 1, pl_even2(0x7a000000u, pair), &versine);
        for (uint32_t k = 0; k < 2; k++) {
            pl_ray ray;
            pl_aim(&ray, position, v3_scale(direction, k ? -1 : 1), INFINITY);
            if (!pl_trace_wall(tracer, &ray, false))
                return false;
            backs += pl_side_is_shut(tracer->scene, ray.triangle,
                                     pl_hits_back(tracer->scene, ray.triangle, ray.direction));
        }
        if (2 * backs <= pair + 1)
            return false;
    }
    return backs > BURIAL_PAIRS;
}

/* Points just beyond a face: its centre, then towards some corners. Returns its area. */
static float points_beyond(const pl_convex_face *face, vec3 points[PL_DOOR_POINTS])
{
    vec3 centre;
    float area = pl_polygon_area(&face->polygon, &centre);
    for (uint32_t k = 0; k < PL_DOOR_POINTS; k++) {
        vec3 corner =
            face->polygon.corners[k * face->polygon.count / (PL_DOOR_POINTS - 1) % face->polygon.count];
        points[k] =
            v3_step(v3_step(centre, v3_sub(corner, centre), k ? 0.7f : 0), face->plane.normal, -BEYOND);
    }
    return area;
}

static void join_neighbours(cutting *self, uint32_t region, uint32_t *sets)
{
    const pl_cut_node *nodes = self->regions.nodes;
    pl_convex solid = self->regions.solids[region];
    for (const pl_convex_face *face = solid.faces; face < solid.faces + solid.count; face++) {
        vec3 points[PL_DOOR_POINTS];
        if (face->side != PL_INNER_FACE || !(points_beyond(face, points) > 0))
            continue;
        for (uint32_t k = 0; k < PL_DOOR_POINTS; k++) {
            uint32_t other = (uint32_t)(pl_region_at(nodes, points[k]) - nodes);
            if (nodes[other].volume > 0 && pl_root(sets, other) != pl_root(sets, region) &&
                pl_air_joins(self->tracer, pl_from_cube(self->cube, nodes[region].anchor),
                             pl_from_cube(self->cube, points[k]),
                             pl_from_cube(self->cube, nodes[other].anchor), self->cube.width))
                pl_unite(sets, region, other);
        }
    }
}

/* Returns their number. */
static uint32_t find_parts(cutting *self)
{
    pl_regions *regions = &self->regions;
    uint32_t sets[PL_MOST_CUT_NODES];
    for (uint32_t n = 0; n < regions->count; n++) {
        pl_cut_node *node = &regions->nodes[n];
        sets[n] = n;
        node->part = PL_NO_PART;
        node->volume = node->children ? 0 : pl_convex_volume(regions->solids[n], &node->anchor);
        node->anchor = regions->count > 1 ? node->anchor : (vec3){0.5f, 0.5f, 0.5f};
        if (node->volume < LEAST_VOLUME || is_buried(self->tracer, pl_from_cube(self->cube, node->anchor)))
            node->volume = 0;
    }
    for (uint32_t n = 0; n < regions->count; n++)
        if (regions->nodes[n].volume > 0)
            join_neighbours(self, n, sets);
    uint32_t count = 0;
    for (uint32_t n = 0; n < regions->count; n++)
        if (regions->nodes[n].volume > 0) {
            pl_cut_node *leader = &regions->nodes[pl_root(sets, n)];
            leader->part = leader->part == PL_NO_PART ? (uint8_t)count++ : leader->part;
            regions->nodes[n].part = leader->part;
        }
    return count;
}

typedef struct contact {
    float area;
    pl_plane plane;
    uint8_t part;
} contact;

/* Gives a buried region to the air that it touches most; between two parts, half to each. So a hand that
 * pokes into a wall keeps the light of its own side. */
static void share_out(pl_regions *regions, uint32_t region, bool only_from_air)
{
    contact best[2] = {{.part = PL_NO_PART}, {.part = PL_NO_PART}};
    pl_convex solid = regions->solids[region];
    for (const pl_convex_face *face = solid.faces; face < solid.faces + solid.count; face++) {
        vec3 points[PL_DOOR_POINTS];
        contact met = {points_beyond(face, points), face->plane, PL_NO_PART};
        const pl_cut_node *other = pl_region_at(regions->nodes, points[0]);
        met.part =
            face->side == PL_INNER_FACE && (other->volume > 0 || !only_from_air) ? other->part : PL_NO_PART;
        if (met.part != PL_NO_PART && met.area > best[0].area) {
            best[1] = met.part == best[0].part ? best[1] : best[0];
            best[0] = met;
        } else if (met.part != PL_NO_PART && met.part != best[0].part && met.area > best[1].area) {
            best[1] = met;
        }
    }
    pl_cut_node *node = &regions->nodes[region];
    node->part = best[0].part;
    if (best[1].part == PL_NO_PART)
        return;
    node->wall = (pl_plane){v3_sub(best[0].plane.normal, best[1].plane.normal),
                            best[0].plane.offset - best[1].plane.offset};
    node->children = (uint8_t)regions->count;
    for (uint32_t k = 0; k < 2; k++)
        regions->nodes[regions->count++] = (pl_cut_node){.part = best[k].part};
}

static void spread_parts(pl_regions *regions, uint32_t part_count)
{
    enum { ROUNDS = 3 };
    uint32_t count = regions->count;
    for (uint32_t round = 0; round < ROUNDS && part_count > 1; round++)
        for (uint32_t n = 0; n < count; n++)
            if (!regions->nodes[n].children && regions->nodes[n].part == PL_NO_PART)
                share_out(regions, n, round == 0);
    /* Children come after their parents. */
    for (uint32_t n = regions->count; part_count && n-- > 0;) {
        pl_cut_node *node = &regions->nodes[n];
        const pl_cut_node *children = &regions->nodes[node->children];
        if (node->children)
            node->part = children[0].part == children[1].part ? children[0].part : PL_MIXED_PARTS;
        else if (node->part == PL_NO_PART)
            node->part = 0;
    }
}

static uint32_t find_doors(const pl_regions *regions, pl_door *doors)
{
    uint32_t count = 0;
    for (uint32_t n = 0; n < regions->count; n++)
        for (uint32_t f = 0; regions->nodes[n].volume > 0 && f < regions->solids[n].count; f++) {
            const pl_convex_face *face = &regions->solids[n].faces[f];
            doors[count] = (pl_door){.region = (uint8_t)n, .side = (uint8_t)face->side};
            count += face->side != PL_INNER_FACE && points_beyond(face, doors[count].points) > 0;
        }
    return count;
}

bool pl_cut_cube(pl_tracer *tracer, pl_scratch *scratch, pl_cube cube, const uint32_t *triangles,
                 uint32_t count, pl_arena *arena, pl_cut *cut)
{
    cutting self;
    self.tracer = tracer;
    self.cube = cube;
    if (!pl_find_regions(tracer->scene, scratch, cube, triangles, count, &self.regions))
        return false;
    *cut = (pl_cut){.part_count = find_parts(&self),
                    .has_surfaces = self.regions.has_surfaces,
                    .is_crowded = self.regions.is_crowded,
                    .doubts = self.regions.doubts};
    spread_parts(&self.regions, cut->part_count);
    pl_door doors[6 * (PL_MOST_WALLS + 1) + 1];
    cut->door_count = find_doors(&self.regions, doors);
    cut->node_count = self.regions.count;
    cut->doors = pl_duplicate(scratch->job, arena, doors, cut->door_count, sizeof *doors);
    cut->nodes = pl_duplicate(scratch->job, arena, self.regions.nodes, cut->node_count, sizeof(pl_cut_node));
    return pl_running(scratch->job);
}
