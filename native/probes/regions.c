#include "probes/regions.h"

enum { CANDIDATES = 5, MOST_VOTERS = 96 };

/* Lengths and areas are in widths and sides of the cell. Surfaces this near a wall count as that wall. */
#define FLATNESS 0.008f
/* The shares above and below hold up to this width, in metres. In a wider cell a wall is no thicker, and a
 * room no larger, so they shrink. */
#define USUAL_WIDTH 2.0f
/* How far a doubt lies before its surface. */
#define DOUBT_FLATNESSES 4.0f
#define LEAST_COSINE 0.8f
/* A wall lies this far behind its surface, so that a point on the surface gets the light in front. */
#define SET_BACK 2e-4f
/* A piece weighs its area, and this share of its whole triangle's: a wall matters even where it only
 * clips the cell's corner, and an ornament does not. */
#define WHOLE_SHARE 0.05f
/* No wall is spent on less weight than this for each piece in the cell: plain rooms are cut exactly. */
#define WEIGHT_PER_PIECE 1e-4f
#define MOST_NEEDED_WEIGHT 0.01f

typedef struct piece {
    pl_polygon polygon;
    vec3 facing;
    float whole, weight;
    float flatness;
} piece;

/* What is left to cut in one region, and the wall that would take the most of it. */
typedef struct remainder_of {
    piece **pieces;
    uint32_t count;
    pl_plane wall;
    float gain;
} remainder_of;

static float fineness_of(pl_cube cube)
{
    return pl_clamp(USUAL_WIDTH / cube.width, 2 * SET_BACK / FLATNESS, 1);
}

static void weigh(piece *self)
{
    vec3 centre;
    self->weight = pl_polygon_area(&self->polygon, &centre) + self->whole;
}

PL_INLINE vec2 heights_over(pl_plane plane, const pl_polygon *polygon)
{
    vec2 range = {INFINITY, -INFINITY};
    for (uint32_t i = 0; i < polygon->count; i++) {
        float height = pl_height(plane, polygon->corners[i]);
        range = (vec2){pl_min(height, range.x), pl_max(height, range.y)};
    }
    return range;
}

/* A piece that stands across the plane is no part of that wall, however low it is. */
PL_INLINE float slack_of(const piece *self, pl_plane plane)
{
    return fabsf(v3_dot(self->facing, plane.normal)) > LEAST_COSINE ? self->flatness : SET_BACK / 4;
}

static float weight_on(const remainder_of *self, pl_plane plane)
{
    uint32_t step = 1 + self->count / MOST_VOTERS;
    float sum = 0;
    for (uint32_t i = 0; i < self->count; i += step) {
        vec2 range = heights_over(plane, &self->pieces[i]->polygon);
        sum += pl_max(-range.x, range.y) < slack_of(self->pieces[i], plane) ? self->pieces[i]->weight : 0;
    }
    return sum * (float)step;
}

/* Tries the planes of a few pieces, picked evenly by weight. */
static void choose_wall(remainder_of *self)
{
    float total = 0;
    for (uint32_t i = 0; i < self->count; i++)
        total += self->pieces[i]->weight;
    float due = total / (2 * CANDIDATES);
    for (uint32_t i = 0; i < self->count && total > 0; i++) {
        const piece *each = self->pieces[i];
        due -= each->weight;
        if (due > 0)
            continue;
        due += ceilf(-due / (total / CANDIDATES) + 1e-3f) * (total / CANDIDATES);
        pl_plane plane = {each->facing, SET_BACK - v3_dot(each->facing, each->polygon.corners[0])};
        float gain = pl_max(weight_on(self, plane), each->weight);
        if (gain > self->gain) {
            self->gain = gain;
            self->wall = plane;
        }
    }
}

static void divide(pl_scratch *scratch, const remainder_of *whole, remainder_of halves[2])
{
    for (uint32_t k = 0; k < 2; k++)
        halves[k] = (remainder_of){.pieces = PL_TAKE(scratch, piece *, whole->count)};
    for (uint32_t i = 0; i < whole->count && halves[0].pieces && halves[1].pieces; i++) {
        piece *each = whole->pieces[i];
        vec2 range = heights_over(whole->wall, &each->polygon);
        float slack = slack_of(each, whole->wall);
        bool is_on[2] = {range.x <= -slack, range.y >= slack};
        piece *parts[2] = {each, is_on[0] && is_on[1] ? PL_TAKE(scratch, piece, 1) : each};
        if (!parts[1])
            return;
        if (parts[1] != each) {
            *parts[1] = *each;
            for (uint32_t k = 0; k < 2; k++) {
                parts[k]->polygon =
                    pl_polygon_in_front(&parts[k]->polygon, k ? whole->wall : pl_flipped(whole->wall));
                weigh(parts[k]);
            }
        }
        for (uint32_t k = 0; k < 2; k++)
            if (is_on[k] && parts[k]->polygon.count)
                halves[k].pieces[halves[k].count++] = parts[k];
    }
    choose_wall(&halves[0]);
    choose_wall(&halves[1]);
}

static remainder_of clip_triangles(const pl_scene *scene, pl_scratch *scratch, pl_cube cube,
                                   const uint32_t *triangles, uint32_t count)
{
    piece *pieces = PL_TAKE(scratch, piece, count);
    remainder_of all = {.pieces = PL_TAKE(scratch, piece *, count)};
    for (uint32_t i = 0; i < count && pieces && all.pieces; i++) {
        const pl_surface *surface = &scene->surfaces[triangles[i]];
        vec3 corners[3];
        for (uint32_t k = 0; k < 3; k++)
            corners[k] = v3_scale(v3_sub(scene->corners[triangles[i]][k], cube.low), 1 / cube.width);
        piece *own = &pieces[all.count];
        own->polygon = pl_triangle_in_cell(corners, (pl_cell){0});
        if (own->polygon.count < 3)
            continue;
        own->facing = v3_scale(surface->facing, pl_side_is_shut(scene, triangles[i], false) ? -1 : 1);
        own->whole = WHOLE_SHARE * pl_min(surface->area / pl_square(cube.width), 1);
        own->flatness = FLATNESS * fineness_of(cube);
        weigh(own);
        all.pieces[all.count++] = own;
    }
    choose_wall(&all);
    return all;
}

/* Spread evenly over the pieces that are left in the regions. */
static pl_doubts find_doubts(const pl_regions *regions, const remainder_of *left)
{
    uint64_t total = 0;
    for (uint32_t n = 0; n < regions->count; n++)
        total += regions->nodes[n].children ? 0 : left[n].count;
    pl_doubts doubts = {0};
    for (; total && doubts.count < PL_DOUBTS; doubts.count++) {
        uint64_t index = total * (2 * doubts.count + 1) / PL_DOUBTS / 2;
        uint32_t n = 0;
        for (; regions->nodes[n].children || index >= left[n].count; n++)
            index -= regions->nodes[n].children ? 0 : left[n].count;
        const piece *own = left[n].pieces[index];
        vec3 centre;
        pl_polygon_area(&own->polygon, &centre);
        vec3 place = v3_step(centre, own->facing, DOUBT_FLATNESSES * own->flatness);
        doubts.places[doubts.count] = v3_min(v3_max(place, (vec3){0}), (vec3){1, 1, 1});
    }
    return doubts;
}

bool pl_find_regions(const pl_scene *scene, pl_scratch *scratch, pl_cube cube, const uint32_t *triangles,
                     uint32_t count, pl_regions *regions)
{
    remainder_of left[2 * PL_MOST_WALLS + 1];
    left[0] = clip_triangles(scene, scratch, cube, triangles, count);
    regions->nodes[0] = (pl_cut_node){0};
    regions->solids[0] = pl_unit_cube(scratch);
    regions->count = 1;
    regions->has_surfaces = left[0].count > 0;
    float needed =
        pl_min(WEIGHT_PER_PIECE * (float)left[0].count, MOST_NEEDED_WEIGHT) * pl_square(fineness_of(cube));
    for (;;) {
        uint32_t best = 0;
        for (uint32_t n = 1; n < regions->count; n++)
            best = left[n].gain > left[best].gain ? n : best;
        regions->is_crowded = left[best].gain > needed;
        if (!regions->is_crowded || regions->count > 2 * PL_MOST_WALLS)
            break;
        uint32_t first = regions->count;
        pl_plane wall = left[best].wall;
        divide(scratch, &left[best], &left[first]);
        left[best].gain = 0;
        regions->nodes[best] = (pl_cut_node){.wall = wall, .children = (uint8_t)first};
        for (uint32_t k = 0; k < 2; k++) {
            regions->nodes[first + k] = (pl_cut_node){0};
            regions->solids[first + k] =
                pl_convex_in_front(scratch, regions->solids[best], k ? wall : pl_flipped(wall));
        }
        regions->count += 2;
    }
    bool has_doubts = cube.width > 1.001f * USUAL_WIDTH && pl_running(scratch->job);
    regions->doubts = has_doubts ? find_doubts(regions, left) : (pl_doubts){0};
    return pl_running(scratch->job);
}
