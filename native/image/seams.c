/* Stitches are set along the charts' outlines. A short ray just beyond the outline finds the other
 * side, so T-junctions and overlapping pieces need no special case.
 *
 * Then least squares: the smallest change of the pixels that closes the stitches. It is solved stitch
 * by stitch (Kaczmarz's method), and the free pixels in the gutters give way first. */
#include "image/seams.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "scene/basis.h"

#include <string.h>

/* In texels. */
#define SPACING 0.7f
#define OVERSTEP 0.02f
#define PROBE_HEIGHT 0.1f
/* Sides whose normals agree less than this meet at a hard edge, which should show. */
#define SMOOTH 0.97f
/* Sides that differ by a larger factor are no seam: one is buried, or lit by other lamps. */
#define LARGEST_STEP 4.0f
/* How much more readily a pixel gives way if it is no texel. */
#define GUTTER_GIVE 8.0f
/* Keeps stitches that contradict each other from tearing at the pixels. */
#define SLACK 0.02f

typedef struct taps {
    uint32_t pixels[4];
    float weights[4];
} taps;

typedef struct stitch {
    taps sides[2];
    uint32_t other_page;
    pl_turn turn;
    bool is_set; /* there is another side */
} stitch;

typedef struct outline_edge {
    uint32_t triangle, corner;
    uint32_t first_stitch;
} outline_edge;

typedef struct stitching {
    pl_job *job;
    const pl_texels *texels;
    const pl_image *pages;
    outline_edge *edges; /* and one more */
    uint32_t edge_count;
    stitch *stitches;
    uint32_t stitch_count, sweeps;
} stitching;

static uint64_t key_of(vec2 a, vec2 b)
{
    uint64_t ends[2];
    memcpy(&ends[0], &a, sizeof a);
    memcpy(&ends[1], &b, sizeof b);
    uint64_t low = ends[0] < ends[1] ? ends[0] : ends[1];
    uint64_t mixed = low * 0x9e3779b97f4a7c15u;
    return ((mixed ^ mixed >> 32) + (ends[0] ^ ends[1] ^ low)) * 0xd6e8feb86659fd93u >> 20;
}

/* An edge that only one triangle has on the page lies on an outline. */
static bool find_outlines(pl_job *job, pl_arena *arena, stitching *self)
{
    const pl_texels *texels = self->texels;
    uint32_t count = 3 * texels->on_page_count;
    pl_keyed *edges = PL_NEW(job, arena, pl_keyed, count);
    bool *is_outline = PL_NEW(job, arena, bool, count);
    self->edges = PL_NEW(job, arena, outline_edge, count + 1);
    if (!pl_running(job))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const vec2 *uvs = texels->atlas.uvs[texels->on_page[i / 3]];
        edges[i] = (pl_keyed){key_of(uvs[i % 3], uvs[(i + 1) % 3]), i};
    }
    pl_sort(job, edges, count);
    for (uint32_t i = 0; i < count; i++)
        is_outline[edges[i].item] = (i == 0 || edges[i - 1].key != edges[i].key) &&
                                    (i + 1 == count || edges[i + 1].key != edges[i].key);

    /* Short edges share their stitches: the length runs on from one to the next. */
    double due = 0.5;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_outline[i])
            continue;
        uint32_t triangle = texels->on_page[i / 3];
        const vec2 *uvs = texels->atlas.uvs[triangle];
        float length =
            pl_min(v2_length(v2_sub(uvs[(i + 1) % 3], uvs[i % 3])), (float)(texels->width + texels->height));
        self->edges[self->edge_count++] = (outline_edge){triangle, i % 3, (uint32_t)due};
        due = fmin(due + length / SPACING, INT32_MAX);
    }
    self->edges[self->edge_count].first_stitch = (uint32_t)due;
    self->stitches = PL_NEW(job, arena, stitch, (uint32_t)due);
    return pl_running(job);
}

static taps taps_at(const pl_image *image, vec2 at)
{
    float x = pl_clamp(at.x - 0.5f, 0, (float)image->width - 1.001f);
    float y = pl_clamp(at.y - 0.5f, 0, (float)image->height - 1.001f);
    uint32_t pixel = (uint32_t)y * image->width + (uint32_t)x;
    x -= floorf(x);
    y -= floorf(y);
    return (taps){{pixel, pixel + 1, pixel + image->width, pixel + image->width + 1},
                  {(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y}};
}

PL_INLINE rgba read_taps(const rgba *pixels, const taps *at)
{
    rgba sum = {0};
    for (uint32_t i = 0; i < 4; i++)
        sum = rgba_step(sum, pixels[at->pixels[i]], at->weights[i]);
    return sum;
}

/* The place across the edge, on a smooth continuation of the surface. False if there is none. */
static bool find_other_side(pl_tracer *tracer, pl_place own, uint32_t corner, float width, pl_place *other)
{
    const pl_scene *scene = tracer->scene;
    const vec3 *corners = scene->corners[own.triangle];
    pl_spot spot = pl_lit_spot(scene, own);
    vec3 outward = v3_unit(v3_cross(v3_sub(corners[(corner + 1) % 3], corners[corner]), spot.facing));
    outward =
        v3_scale(outward, copysignf(1, v3_dot(outward, v3_sub(corners[corner], corners[(corner + 2) % 3]))));
    float height = PROBE_HEIGHT * width;
    vec3 start = v3_step(v3_step(pl_interpolate(corners, own.weights), outward, OVERSTEP * width),
                         spot.normal, height);
    pl_ray ray;
    pl_aim(&ray, start, v3_scale(spot.normal, -1), 2 * height);
    if (!pl_trace_wall(tracer, &ray, true) || ray.triangle == own.triangle)
        return false;
    *other = (pl_place){ray.triangle, ray.weights};
    /* A wall that stands on the joint hides it, and must keep the two sides apart. */
    return v3_dot(pl_lit_spot(scene, *other).normal, spot.normal) > SMOOTH &&
           !pl_wall_between(tracer, v3_step(v3_step(start, outward, -0.5f * width), spot.normal, 2 * height),
                            v3_step(v3_step(start, outward, 0.5f * width), spot.normal, 2 * height));
}

static void set_stitch(const stitching *self, pl_place own, pl_place other, stitch *out)
{
    const pl_texels *texels = self->texels;
    pl_place places[2] = {own, other};
    pl_frame frames[2];
    out->other_page = texels->atlas.pages[other.triangle];
    out->is_set = out->other_page <= texels->page;
    for (uint32_t side = 0; side < 2 && out->is_set; side++) {
        pl_place place = places[side];
        out->sides[side] = taps_at(&self->pages[side ? out->other_page : texels->page],
                                   pl_interpolate2(texels->atlas.uvs[place.triangle], place.weights));
        frames[side] = pl_frame_at(texels->scene, place, pl_lit_spot(texels->scene, place).normal);
    }
    if (out->is_set)
        out->turn = pl_turn_between(frames[0], frames[1]);
}

static void find_stitches(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const stitching *self = context;
    pl_tracer tracer = {.scene = self->texels->scene};
    for (const outline_edge *edge = self->edges + begin; edge < self->edges + end; edge++) {
        uint32_t count = edge[1].first_stitch - edge->first_stitch;
        float width = pl_texel_width(tracer.scene, self->texels->atlas, edge->triangle);
        tracer.view = *pl_view_of(tracer.scene, edge->triangle);
        for (uint32_t i = 0; i < count && width > 0; i++) {
            float weights[3] = {0};
            weights[(edge->corner + 1) % 3] = ((float)i + 0.5f) / (float)count;
            weights[edge->corner] = 1 - weights[(edge->corner + 1) % 3];
            pl_place own = {edge->triangle, {weights[1], weights[2]}};
            pl_place other;
            if (find_other_side(&tracer, own, edge->corner, width, &other))
                set_stitch(self, own, other, &self->stitches[edge->first_stitch + i]);
        }
    }
}

/* A stitch in one map. */
typedef struct tension {
    rgba pull; /* its Lagrange multiplier */
    const stitch *stitch;
    rgba *pixels[2]; /* of each side */
    float gives[8];
    float stiffness;
} tension;

/* False if the sides are not to be pulled together. */
static bool tense(const stitching *self, const stitch *each, pl_map map, pl_map other_map, tension *out)
{
    const pl_texels *texels = self->texels;
    *out = (tension){
        .stitch = each,
        .pixels = {self->pages[texels->page].maps[map], self->pages[each->other_page].maps[other_map]}};
    float own = rgba_brightness(read_taps(out->pixels[0], &each->sides[0]));
    float other = rgba_brightness(read_taps(out->pixels[1], &each->sides[1]));
    if (own > LARGEST_STEP * other || other > LARGEST_STEP * own || own == 0)
        return false;
    /* Pixels give in proportion to their light, so a dark one beside a bright one is not swamped. */
    float softness = SLACK;
    for (uint32_t i = 0; i < (each->other_page == texels->page ? 8u : 4u); i++) {
        const taps *side = &each->sides[i / 4];
        uint32_t pixel = side->pixels[i % 4];
        float give = pl_min(2 * rgba_brightness(out->pixels[i / 4][pixel]) / (own + other + 1e-30f), 1);
        out->gives[i] = side->weights[i % 4] * give * (texels->at_pixel[pixel] == PL_NONE ? GUTTER_GIVE : 1);
        softness += side->weights[i % 4] * out->gives[i];
    }
    out->stiffness = 1 / softness;
    return true;
}

static void tighten(tension *each)
{
    const taps *sides = each->stitch->sides;
    rgba gap = rgba_sub(read_taps(each->pixels[0], &sides[0]), read_taps(each->pixels[1], &sides[1]));
    rgba pull = rgba_scale(rgba_step(gap, each->pull, -SLACK), each->stiffness);
    each->pull = rgba_add(each->pull, pull);
    for (uint32_t i = 0; i < 8; i++) {
        rgba *pixel = &each->pixels[i / 4][sides[i / 4].pixels[i % 4]];
        if (each->gives[i] > 0)
            *pixel = rgba_clamp(rgba_step(*pixel, pull, i < 4 ? -each->gives[i] : each->gives[i]), 0,
                                PL_BRIGHTEST);
    }
}

/* Maps that are stitched together: a mirror line joins one of the last two basis maps to the other. */
static const pl_run map_sets[] = {{PL_MAP_BASIS_1, 2},        {PL_MAP_LIGHT, 1},     {PL_MAP_BASIS_0, 1},
                                  {PL_MAP_SUN_VISIBILITY, 1}, {PL_MAP_OCCLUSION, 1}, {PL_MAP_DIRECT, 1}};

static void close_stitches(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const stitching *self = context;
    for (const pl_run *maps = map_sets + begin; maps < map_sets + end; maps++) {
        if (!self->pages[self->texels->page].maps[maps->first])
            continue;
        pl_arena arena = {0};
        tension *tensions = PL_NEW(self->job, &arena, tension, (size_t)maps->count * self->stitch_count);
        size_t count = 0;
        for (const stitch *each = self->stitches; tensions && each < self->stitches + self->stitch_count;
             each++)
            for (pl_map map = maps->first; map < maps->first + maps->count; map++) {
                if (map < PL_MAP_BASIS_0 || map > PL_MAP_BASIS_2)
                    count += tense(self, each, map, map, &tensions[count]);
                else if (each->turn != PL_UNRELATED)
                    count +=
                        tense(self, each, map, PL_MAP_BASIS_0 + pl_turned(each->turn, map - PL_MAP_BASIS_0),
                              &tensions[count]);
            }
        for (uint32_t sweep = 0; sweep < self->sweeps && pl_running(self->job); sweep++)
            for (size_t i = 0; i < count; i++)
                tighten(&tensions[i]);
        pl_arena_free(&arena);
    }
}

bool pl_stitch_seams(pl_job *job, const pl_texels *texels, const pl_image *pages, uint32_t sweeps)
{
    pl_arena arena = {0};
    stitching self = {.job = job, .texels = texels, .pages = pages, .sweeps = sweeps};
    if (find_outlines(job, &arena, &self) &&
        pl_parallel_for(job, self.edge_count, 256, find_stitches, &self)) {
        for (uint32_t i = 0; i < self.edges[self.edge_count].first_stitch; i++)
            if (self.stitches[i].is_set)
                self.stitches[self.stitch_count++] = self.stitches[i];
        pl_parallel_for(job, sizeof map_sets / sizeof *map_sets, 1, close_stitches, &self);
    }
    pl_arena_free(&arena);
    return pl_running(job);
}
