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

typedef struct outline_edge {
    uint32_t triangle, corner;
    uint32_t first_stitch;
} outline_edge;

typedef struct stitching {
    const pl_texels *texels;
    outline_edge *edges; /* and one more */
    uint32_t edge_count;
    pl_stitch *stitches; /* `other_page` is PL_NONE where there is no other side */
    const pl_page_size *sizes;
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
    self->stitches = PL_NEW(job, arena, pl_stitch, (uint32_t)due);
    return pl_running(job);
}

static pl_stitch_side side_at(pl_page_size size, vec2 at)
{
    float x = pl_clamp(at.x - 0.5f, 0, (float)size.width - 1.001f);
    float y = pl_clamp(at.y - 0.5f, 0, (float)size.height - 1.001f);
    return (pl_stitch_side){(uint32_t)y * size.width + (uint32_t)x, x - floorf(x), y - floorf(y)};
}

static taps taps_of(pl_stitch_side side, uint32_t width)
{
    return (taps){
        {side.pixel, side.pixel + 1, side.pixel + width, side.pixel + width + 1},
        {(1 - side.x) * (1 - side.y), side.x * (1 - side.y), (1 - side.x) * side.y, side.x * side.y}};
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

static void set_stitch(const stitching *self, pl_place own, pl_place other, pl_stitch *out)
{
    const pl_texels *texels = self->texels;
    pl_place places[2] = {own, other};
    pl_frame frames[2];
    if (texels->atlas.pages[other.triangle] > texels->page)
        return;
    out->other_page = texels->atlas.pages[other.triangle];
    for (uint32_t side = 0; side < 2; side++) {
        pl_place place = places[side];
        uint32_t page = side ? out->other_page : texels->page;
        out->sides[side] =
            side_at(self->sizes[page], pl_interpolate2(texels->atlas.uvs[place.triangle], place.weights));
        frames[side] = pl_frame_at(texels->scene, place, pl_lit_spot(texels->scene, place).normal);
        taps at = taps_of(out->sides[side], texels->width);
        for (uint32_t i = 0; i < 4 && page == texels->page; i++)
            out->gutters |= (uint16_t)((texels->at_pixel[at.pixels[i]] == PL_NONE) << (4 * side + i));
    }
    out->turn = (uint16_t)pl_turn_between(frames[0], frames[1]);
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
        for (uint32_t i = 0; i < count; i++) {
            self->stitches[edge->first_stitch + i].other_page = PL_NONE;
            float weights[3] = {0};
            weights[(edge->corner + 1) % 3] = ((float)i + 0.5f) / (float)count;
            weights[edge->corner] = 1 - weights[(edge->corner + 1) % 3];
            pl_place own = {edge->triangle, {weights[1], weights[2]}};
            pl_place other;
            if (width > 0 && find_other_side(&tracer, own, edge->corner, width, &other))
                set_stitch(self, own, other, &self->stitches[edge->first_stitch + i]);
        }
    }
}

bool pl_find_stitches(pl_job *job, pl_arena *arena, const pl_texels *texels, const pl_page_size *sizes,
                      pl_stitches *out)
{
    pl_arena scratch = {0};
    stitching self = {.texels = texels, .sizes = sizes};
    *out = (pl_stitches){.page = texels->page};
    if (find_outlines(job, &scratch, &self) &&
        pl_parallel_for(job, self.edge_count, 256, find_stitches, &self)) {
        for (uint32_t i = 0; i < self.edges[self.edge_count].first_stitch; i++)
            if (self.stitches[i].other_page != PL_NONE)
                self.stitches[out->count++] = self.stitches[i];
        out->each = pl_duplicate(job, arena, self.stitches, out->count, sizeof *self.stitches);
    }
    pl_arena_free(&scratch);
    return pl_running(job);
}

typedef struct closing {
    pl_job *job;
    pl_stitches stitches;
    taps (*sides)[2]; /* for each stitch */
    pl_image image, beyond;
    uint32_t sweeps;
} closing;

/* A stitch in one map. */
typedef struct tension {
    rgba pull; /* its Lagrange multiplier */
    const taps *sides;
    rgba *pixels[2]; /* of each side */
    float gives[8];
    float stiffness;
} tension;

/* False if the sides are not to be pulled together. */
static bool tense(const closing *self, uint32_t stitch, pl_map map, pl_map other_map, tension *out)
{
    const pl_stitch *each = &self->stitches.each[stitch];
    bool is_within = each->other_page == self->stitches.page;
    *out = (tension){
        .sides = self->sides[stitch],
        .pixels = {self->image.maps[map], (is_within ? &self->image : &self->beyond)->maps[other_map]}};
    float own = rgba_brightness(read_taps(out->pixels[0], &out->sides[0]));
    float other = rgba_brightness(read_taps(out->pixels[1], &out->sides[1]));
    if (own > LARGEST_STEP * other || other > LARGEST_STEP * own || own == 0)
        return false;
    /* Pixels give in proportion to their light, so a dark one beside a bright one is not swamped. */
    float softness = SLACK;
    for (uint32_t i = 0; i < (is_within ? 8u : 4u); i++) {
        const taps *side = &out->sides[i / 4];
        uint32_t pixel = side->pixels[i % 4];
        float give = pl_min(2 * rgba_brightness(out->pixels[i / 4][pixel]) / (own + other + 1e-30f), 1);
        out->gives[i] = side->weights[i % 4] * give * (each->gutters >> i & 1 ? GUTTER_GIVE : 1);
        softness += side->weights[i % 4] * out->gives[i];
    }
    out->stiffness = 1 / softness;
    return true;
}

static void tighten(tension *each)
{
    const taps *sides = each->sides;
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
    const closing *self = context;
    for (const pl_run *maps = map_sets + begin; maps < map_sets + end; maps++) {
        if (!self->image.maps[maps->first])
            continue;
        pl_arena arena = {0};
        tension *tensions = PL_NEW(self->job, &arena, tension, (size_t)maps->count * self->stitches.count);
        size_t count = 0;
        for (uint32_t i = 0; tensions && i < self->stitches.count; i++)
            for (pl_map map = maps->first; map < maps->first + maps->count; map++) {
                pl_turn turn = self->stitches.each[i].turn;
                if (map < PL_MAP_BASIS_0 || map > PL_MAP_BASIS_2)
                    count += tense(self, i, map, map, &tensions[count]);
                else if (turn != PL_UNRELATED)
                    count += tense(self, i, map, PL_MAP_BASIS_0 + pl_turned(turn, map - PL_MAP_BASIS_0),
                                   &tensions[count]);
            }
        for (uint32_t sweep = 0; sweep < self->sweeps && pl_running(self->job); sweep++)
            for (size_t i = 0; i < count; i++)
                tighten(&tensions[i]);
        pl_arena_free(&arena);
    }
}

static bool lies_on(const pl_image *image, pl_stitch_side side)
{
    return (uint64_t)side.pixel + image->width + 1 < (uint64_t)image->width * image->height;
}

bool pl_close_stitches(pl_job *job, pl_stitches stitches, pl_image image, pl_image beyond, uint32_t sweeps)
{
    pl_arena arena = {0};
    closing self = {job,   stitches, pl_allocate(job, &arena, stitches.count, sizeof *self.sides),
                    image, beyond,   sweeps};
    for (uint32_t i = 0, crossings = 0; i < stitches.count && pl_running(job); i++) {
        pl_stitch each = stitches.each[i];
        const pl_image *other = each.other_page == stitches.page ? &image : &beyond;
        if (other == &beyond)
            each.sides[1].pixel = 4 * crossings++;
        if (!lies_on(&image, each.sides[0]) || !lies_on(other, each.sides[1]))
            pl_fail(job, PL_BAD_INPUT, "stitch %u lies outside its page", i);
        self.sides[i][0] = taps_of(each.sides[0], image.width);
        self.sides[i][1] = taps_of(each.sides[1], other->width);
    }
    if (pl_running(job))
        pl_parallel_for(job, sizeof map_sets / sizeof *map_sets, 1, close_stitches, &self);
    pl_arena_free(&arena);
    return pl_running(job);
}
