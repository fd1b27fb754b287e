#include "atlas/texel_links.h"

#include "base/parallel.h"

/* In texel widths: how high rays run over the surface, which clears its own curvature. */
#define LIFT 0.3f
/* A face no higher than this over another that looks the same way is its duplicate. Either may show
 * in a game, so both get the upper one's light. */
#define FILM 0.01f
/* A parallel face no higher than this hides what lies under it. */
#define LID 0.5f
/* Rays look just far enough up to tell a room. */
#define ENOUGH_HEADROOM (PL_ROOM_HEIGHT + 0.01f)
/* Normals that agree less than this are on two sides of an edge. */
#define SAME_FACE 0.8f
/* How well the normals of a lid, and of a duplicate, agree with those under them. */
#define LID_AGREEMENT 0.95f
#define FILM_AGREEMENT 0.999f

typedef struct linking linking;
typedef void packet_step(const linking *self, pl_tracer *tracer, const uint32_t members[PL_LANES]);

struct linking {
    pl_texels *texels;
    pl_texel_links *links;
    uint32_t places;
    bool *has_moved; /* for each texel */
    packet_step *step;
    atomic_uint_least64_t rays;
};

static float lift_of(const pl_texel *texel)
{
    return pl_min(LIFT * texel->width, 0.5f * texel->headroom);
}

static vec3 above(const pl_texel *texel)
{
    return v3_step(texel->position, texel->normal, lift_of(texel));
}

bool pl_wall_parts_texels(pl_tracer *tracer, const pl_texel *from, const pl_texel *to)
{
    return pl_wall_between(tracer, above(from), above(to));
}

uint32_t pl_texel_beside(const pl_texels *texels, const pl_texel *texel, int32_t x, int32_t y)
{
    uint32_t column = texel->pixel % texels->width + (uint32_t)x;
    uint32_t row = texel->pixel / texels->width + (uint32_t)y;
    uint32_t index = column < texels->width && row < texels->height
                         ? texels->at_pixel[row * texels->width + column]
                         : PL_NONE;
    if (index == PL_NONE)
        return PL_NONE;
    const pl_texel *other = &texels->texels[index];
    vec3 between = v3_sub(other->position, texel->position);
    /* Faces at a right angle may touch on the page by chance, whatever way the rounding goes. */
    return v3_dot(between, between) < pl_square(3 * texel->width) &&
                   v3_dot(other->normal, texel->normal) > 0.1f
               ? index
               : PL_NONE;
}

static uint32_t beside_by_way(const pl_texels *texels, const pl_texel *texel, uint32_t way)
{
    int32_t sign = way % 2 ? -1 : 1;
    return pl_texel_beside(texels, texel, way < 2 ? sign : 0, way < 2 ? 0 : sign);
}

static bool is_lid(const pl_scene *scene, const pl_texel *texel, uint32_t triangle, float distance)
{
    return triangle != PL_NONE && distance < LID * texel->width &&
           fabsf(v3_dot(scene->surfaces[triangle].facing, texel->normal)) > LID_AGREEMENT;
}

static void move_texel(pl_tracer *tracer, pl_texel *texel, pl_place place)
{
    pl_texel_move(tracer->scene, texel, place);
    pl_ray ray;
    pl_aim(&ray, texel->position, texel->normal, ENOUGH_HEADROOM * texel->width);
    pl_trace_wall(tracer, &ray, false);
    texel->headroom = ray.distance;
    texel->is_covered = is_lid(tracer->scene, texel, ray.triangle, ray.distance);
}

/* Lanes of `members` that hold PL_NONE are idle. */
static void measure_headroom(const linking *self, pl_tracer *tracer, const uint32_t members[PL_LANES])
{
    pl_texel *texels = self->texels->texels;
    pl_packet packet;
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        const pl_texel *texel = &texels[members[members[lane] == PL_NONE ? 0 : lane]];
        float enough =
            pl_max(ENOUGH_HEADROOM * texel->width, 4 * pl_lit_spot(tracer->scene, texel->place).bulge);
        pl_aim_lane(&packet, lane, texel->position, texel->normal, members[lane] == PL_NONE ? -1 : enough);
    }
    pl_trace_walls(tracer, &packet, false);
    for (uint32_t lane = 0; lane < PL_LANES && members[lane] != PL_NONE; lane++) {
        pl_texel *texel = &texels[members[lane]];
        uint32_t lid = packet.triangle[lane];
        texel->headroom = packet.distance[lane];
        texel->is_covered = is_lid(tracer->scene, texel, lid, texel->headroom);
        if (lid != PL_NONE && texel->headroom < FILM * texel->width &&
            v3_dot(tracer->scene->surfaces[lid].facing, texel->normal) > FILM_AGREEMENT) {
            texel->raise = 1.5f * texel->headroom + 2 * tracer->scene->surfaces[lid].clearance;
            move_texel(tracer, texel, texel->place);
        }
    }
}

/* The link from a texel to the one that its lane hit, going along `step`. */
static uint32_t link_to_hit(const pl_texels *texels, uint32_t from, const pl_packet *packet, uint32_t lane,
                            vec3 step)
{
    if (packet->triangle[lane] == PL_NONE)
        return PL_NONE;
    uint32_t to = pl_texel_at(texels, (pl_place){packet->triangle[lane], {packet->u[lane], packet->v[lane]}});
    if (to == PL_NONE || to == from)
        return PL_NONE;
    const pl_texel *own = &texels->texels[from];
    const pl_texel *other = &texels->texels[to];
    if (v3_dot(own->normal, other->normal) < SAME_FACE ||
        v3_length(v3_sub(other->position, own->position)) > 2 * (own->width + other->width))
        return PL_NONE;
    vec3 steps[2];
    pl_texel_steps(texels->scene, texels->atlas, packet->triangle[lane], steps);
    vec2 along = {v3_dot(v3_unit(steps[0]), step), v3_dot(v3_unit(steps[1]), step)};
    return 4 * to + (fabsf(along.x) > fabsf(along.y) ? along.x < 0 : 2 + (along.y < 0));
}

/* Looks along the surface to the next texel. Where the chart ends: one step on, and then down. */
static void link_one_way(const linking *self, pl_tracer *tracer, const uint32_t members[PL_LANES],
                         uint32_t way)
{
    const pl_texels *texels = self->texels;
    pl_packet along;
    pl_packet down;
    uint32_t beside[PL_LANES];
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        pl_aim_lane(&along, lane, (vec3){0}, (vec3){1, 1, 1}, -1);
        pl_aim_lane(&down, lane, (vec3){0}, (vec3){1, 1, 1}, -1);
        if (members[lane] == PL_NONE)
            continue;
        const pl_texel *texel = &texels->texels[members[lane]];
        beside[lane] = beside_by_way(texels, texel, way);
        vec3 steps[2];
        if (beside[lane] != PL_NONE)
            steps[way / 2] = v3_sub(above(&texels->texels[beside[lane]]), above(texel));
        else
            pl_texel_steps(texels->scene, texels->atlas, texel->place.triangle, steps);
        pl_aim_lane(&along, lane, above(texel),
                    v3_scale(steps[way / 2], beside[lane] == PL_NONE && way % 2 ? -1 : 1), 1);
    }
    pl_trace_walls(tracer, &along, false);
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        if (members[lane] != PL_NONE && beside[lane] == PL_NONE && along.triangle[lane] == PL_NONE) {
            const pl_texel *texel = &texels->texels[members[lane]];
            pl_aim_lane(&down, lane, v3_add(above(texel), v3_lane(&along.direction, lane)),
                        v3_scale(texel->normal, -1), texel->width);
        }
    pl_trace_walls(tracer, &down, true);
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        if (members[lane] == PL_NONE)
            continue;
        pl_texel *texel = &texels->texels[members[lane]];
        bool meets_lid =
            beside[lane] != PL_NONE && texels->texels[beside[lane]].is_covered != texel->is_covered;
        bool is_blocked = along.triangle[lane] != PL_NONE || meets_lid;
        texel->is_by_lid = texel->is_by_lid || meets_lid;
        uint32_t link = PL_NONE;
        if (beside[lane] == PL_NONE)
            link = link_to_hit(texels, members[lane], is_blocked ? &along : &down, lane,
                               v3_lane(&along.direction, lane));
        else if (!is_blocked && v3_dot(texel->normal, texels->texels[beside[lane]].normal) >= SAME_FACE)
            link = 4 * beside[lane] + way;
        /* The texel that was found may reach across a wall that the rays did not meet. */
        if (beside[lane] == PL_NONE && link != PL_NONE &&
            pl_wall_parts_texels(tracer, texel, &texels->texels[link / 4]))
            link = PL_NONE;
        self->links[members[lane]].ways[way] = link;
        texel->is_by_wall = texel->is_by_wall || (is_blocked && link == PL_NONE);
    }
}

static void link_all_ways(const linking *self, pl_tracer *tracer, const uint32_t members[PL_LANES])
{
    for (uint32_t way = 0; way < 4; way++)
        link_one_way(self, tracer, members, way);
}

/* Returns the places that the texel's own place sees. `beyond` gets one that lies out through the back
 * of a wall, if there is any. */
static uint32_t places_in_sight(pl_tracer *tracer, const pl_texel *texel, const pl_place *places,
                                uint32_t found, uint32_t *beyond)
{
    uint32_t seen = 0;
    float lift = 0.2f * lift_of(texel);
    vec3 from = v3_step(texel->position, texel->normal, lift);
    for (uint32_t first = 0; found >> first; first += PL_LANES) {
        pl_packet packet;
        for (uint32_t lane = 0; lane < PL_LANES; lane++) {
            bool is_found = found >> (first + lane) & 1;
            pl_spot spot = is_found ? pl_lit_spot(tracer->scene, places[first + lane]) : (pl_spot){0};
            pl_aim_lane(&packet, lane, from,
                        v3_sub(v3_step(spot.position, spot.facing, lift + texel->raise), from),
                        is_found ? 1 : -1);
        }
        pl_trace_walls(tracer, &packet, false);
        for (uint32_t lane = 0; lane < PL_LANES; lane++) {
            uint32_t wall = packet.triangle[lane];
            /* A ray may clip the texel's own surface where that curves. */
            if (wall == PL_NONE ||
                fabsf(v3_dot(tracer->scene->surfaces[wall].facing, texel->normal)) > SAME_FACE)
                seen |= 1u << (first + lane);
            else if (pl_side_is_shut(tracer->scene, wall,
                                     pl_hits_back(tracer->scene, wall, v3_lane(&packet.direction, lane))))
                *beyond = first + lane;
        }
    }
    return seen & found;
}

/* Returns the places that no lid covers. */
static uint32_t uncovered_places(pl_tracer *tracer, const pl_texel *texel, const pl_place *places,
                                 uint32_t found)
{
    for (uint32_t i = 0; i < PL_TEXEL_PLACES; i++) {
        if (!(found >> i & 1))
            continue;
        pl_ray ray;
        pl_spot spot = pl_lit_spot(tracer->scene, places[i]);
        pl_aim(&ray, v3_step(spot.position, spot.facing, texel->raise), spot.facing, LID * texel->width);
        pl_trace_wall(tracer, &ray, false);
        found &= ~((uint32_t)is_lid(tracer->scene, texel, ray.triangle, ray.distance) << i);
    }
    return found;
}

/* The corner of a wall can reach into a texel between its links. Then the links go on at right angles
 * from two of its neighbours, towards the texel that both touch, and neither arrives. */
static bool may_hold_a_corner(const linking *self, uint32_t index)
{
    const uint32_t *ways = self->links[index].ways;
    bool may = false;
    for (uint32_t x = 0; x < 2; x++)
        for (uint32_t y = 2; y < 4; y++)
            may = may ||
                  (ways[x] != PL_NONE && ways[y] != PL_NONE && self->links[ways[x] / 4].ways[y] == PL_NONE &&
                   self->links[ways[y] / 4].ways[x] == PL_NONE);
    return may;
}

static void keep_to_open_side(const linking *self, pl_tracer *tracer, const uint32_t members[PL_LANES])
{
    for (uint32_t lane = 0; lane < PL_LANES && members[lane] != PL_NONE; lane++) {
        pl_texel *texel = &self->texels->texels[members[lane]];
        if (!texel->is_by_wall && !may_hold_a_corner(self, members[lane]))
            continue;
        pl_place places[PL_TEXEL_PLACES];
        uint32_t found = pl_texel_places(self->texels, texel, self->places, 0, places);
        uint32_t uncovered = texel->is_by_lid ? uncovered_places(tracer, texel, places, found) : 0;
        found = uncovered ? uncovered : found;
        uint32_t beyond = PL_NONE;
        uint32_t open = places_in_sight(tracer, texel, places, found, &beyond);
        if (!texel->is_by_wall && open == found)
            continue;
        texel->is_by_wall = true;
        texel->open = (uint16_t)open;
        for (uint32_t i = 0; i < PL_TEXEL_PLACES && texel->is_covered && beyond == PL_NONE; i++)
            beyond = uncovered >> i & 1 ? i : PL_NONE;
        if (beyond == PL_NONE)
            continue;
        move_texel(tracer, texel, places[beyond]);
        texel->open = (uint16_t)places_in_sight(tracer, texel, places, found, &beyond);
        self->has_moved[members[lane]] = true;
    }
}

static void link_again_if_moved(const linking *self, pl_tracer *tracer, const uint32_t members[PL_LANES])
{
    uint32_t changed[PL_LANES];
    bool any = false;
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        uint32_t index = members[lane];
        bool has_changed = index != PL_NONE && self->has_moved[index];
        for (uint32_t way = 0; way < 4 && index != PL_NONE; way++) {
            uint32_t link = self->links[index].ways[way];
            uint32_t other =
                link != PL_NONE ? link / 4 : beside_by_way(self->texels, &self->texels->texels[index], way);
            has_changed = has_changed || (other != PL_NONE && self->has_moved[other]);
        }
        changed[lane] = has_changed ? index : PL_NONE;
        any = any || has_changed;
    }
    if (any)
        link_all_ways(self, tracer, changed);
}

static void step_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    linking *self = context;
    const pl_texels *texels = self->texels;
    pl_tracer tracer = {.scene = texels->scene};
    for (const pl_run *tile = texels->tiles.runs + begin; tile < texels->tiles.runs + end; tile++) {
        const pl_placed *order = texels->order + tile->first;
        tracer.view = *pl_view_of(texels->scene, texels->texels[order->item].place.triangle);
        for (uint32_t first = 0; first < tile->count; first += PL_LANES) {
            uint32_t members[PL_LANES];
            for (uint32_t lane = 0; lane < PL_LANES; lane++)
                members[lane] = first + lane < tile->count ? order[first + lane].item : PL_NONE;
            self->step(self, &tracer, members);
        }
    }
    atomic_fetch_add(&self->rays, tracer.rays);
}

bool pl_texels_link(pl_job *job, pl_texels *texels, uint32_t places, pl_texel_links *links, uint64_t *rays)
{
    packet_step *const steps[] = {measure_headroom, link_all_ways, keep_to_open_side, link_again_if_moved};
    pl_arena scratch = {0};
    linking self = {texels, links, places, .has_moved = PL_NEW(job, &scratch, bool, texels->count)};
    for (uint32_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        self.step = steps[i];
        pl_parallel_for(job, texels->tiles.count, 8, step_tiles, &self);
    }
    *rays += self.rays;
    pl_arena_free(&scratch);
    return pl_running(job);
}
