/* Stitches are set along the charts' outlines. A short ray just beyond the outline finds the other
 * side, so T-junctions and overlapping pieces need no special case.
 *
 * Then least squares: the smallest change of the pixels that closes the stitches. It is solved stitch
 * by stitch (Kaczmarz's method), and the free pixels in the gutters give way first. */
#include "image/seams.h"

#include "base/parallel.h"
#include "base/sort.h"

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
    rgba pull;  /* its Lagrange multiplier */
    rgba fixed; /* what the other side reads, if it is on a finished page */
    taps sides[2];
    float gives[8];
    float stiffness; /* 0: there is no other side */
} stitch;

typedef struct outline_edge {
    uint32_t triangle, corner;
    uint32_t first_stitch;
} outline_edge;

typedef struct stitching {
    const pl_texels *texels;
    const pl_image *pages;
    outline_edge *edges; /* and one more */
    uint32_t edge_count;
    stitch *stitches;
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

static taps taps_at(pl_image image, vec2 at)
{
    float x = pl_clamp(at.x - 0.5f, 0, (float)image.width - 1.001f);
    float y = pl_clamp(at.y - 0.5f, 0, (float)image.height - 1.001f);
    uint32_t pixel = (uint32_t)y * image.width + (uint32_t)x;
    x -= floorf(x);
    y -= floorf(y);
    return (taps){{pixel, pixel + 1, pixel + image.width, pixel + image.width + 1},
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
    uint32_t other_page = texels->atlas.pages[other.triangle];
    if (other_page > texels->page)
        return;
    pl_place places[2] = {own, other};
    rgba values[2];
    for (uint32_t side = 0; side < 2; side++) {
        pl_image image = self->pages[side ? other_page : texels->page];
        out->sides[side] =
            taps_at(image, pl_interpolate2(texels->atlas.uvs[places[side].triangle], places[side].weights));
        values[side] = read_taps(image.pixels, &out->sides[side]);
    }
    if (rgba_brightness(values[0]) > LARGEST_STEP * rgba_brightness(values[1]) ||
        rgba_brightness(values[1]) > LARGEST_STEP * rgba_brightness(values[0]))
        return;
    if (other_page != texels->page) {
        out->fixed = values[1];
        out->sides[1] = (taps){0};
    }
    /* Pixels give in proportion to their light, so a dark one beside a bright one is not swamped. */
    float level = rgba_brightness(rgba_add(values[0], values[1])) + 1e-30f;
    float softness = SLACK;
    for (uint32_t i = 0; i < 8; i++) {
        const taps *side = &out->sides[i / 4];
        uint32_t pixel = side->pixels[i % 4];
        float give = pl_min(2 * rgba_brightness(self->pages[texels->page].pixels[pixel]) / level, 1);
        out->gives[i] = side->weights[i % 4] * give * (texels->at_pixel[pixel] == PL_NONE ? GUTTER_GIVE : 1);
        softness += side->weights[i % 4] * out->gives[i];
    }
    out->stiffness = 1 / softness;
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

static void tighten(rgba *pixels, stitch *each)
{
    rgba gap = rgba_sub(read_taps(pixels, &each->sides[0]),
                        rgba_add(read_taps(pixels, &each->sides[1]), each->fixed));
    rgba pull = rgba_scale(rgba_step(gap, each->pull, -SLACK), each->stiffness);
    pull = rgba_mul(pull, (rgba){.r = 1, .g = 1, .b = 1, .a = 0});
    each->pull = rgba_add(each->pull, pull);
    for (uint32_t i = 0; i < 8; i++) {
        rgba *pixel = &pixels[each->sides[i / 4].pixels[i % 4]];
        *pixel =
            rgba_clamp(rgba_step(*pixel, pull, i < 4 ? -each->gives[i] : each->gives[i]), 0, PL_BRIGHTEST);
    }
}

bool pl_stitch_seams(pl_job *job, const pl_texels *texels, const pl_image *pages, uint32_t sweeps)
{
    pl_arena arena = {0};
    stitching self = {.texels = texels, .pages = pages};
    if (find_outlines(job, &arena, &self) &&
        pl_parallel_for(job, self.edge_count, 256, find_stitches, &self)) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < self.edges[self.edge_count].first_stitch; i++)
            if (self.stitches[i].stiffness > 0)
                self.stitches[count++] = self.stitches[i];
        for (uint32_t sweep = 0; sweep < sweeps && pl_running(job); sweep++)
            for (uint32_t i = 0; i < count; i++)
                tighten(pages[texels->page].pixels, &self.stitches[i]);
    }
    pl_arena_free(&arena);
    return pl_running(job);
}
