/* The relief is lit by three skies at once, of radiance 1, x and y in the direction (x, y, z). In a height
 * field all that hides the sky lies below one horizon for each azimuth, so a march for the steepest slope
 * gives the direct light in closed form. Further marches gather what the slopes below the horizon reflect. */
#include "bake/relief.h"

#include "bake/relief_march.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/simd.h"

#include <string.h>

enum { SKY_RAYS = 32, SKY_STEPS = 64, BOUNCE_RAYS = 12, BOUNCE_STEPS = 16, BOUNCE_PASSES = 2, SKIES = 3 };
enum { RUN = PL_RELIEF_RUN, BAND = PL_RELIEF_BAND };

/* Beyond this many times the relief's depth, a crest hides a thousandth of the sky at most. */
static const float REACH_IN_DEPTHS = 30;
/* How strongly the weights lean towards the open side: see docs/relief.md. */
static const float LEAN = 2.25f;

#define FOR_RUN(i, count) PL_INDEPENDENT for (uint32_t i = 0; (i) < (count); (i)++)

/* One row of a block of pixels. */
typedef struct run {
    float slope_x[RUN], slope_y[RUN];
    float sums[SKIES + 1][RUN];
} run;

typedef struct ray {
    vec2 direction;
    pl_relief_step steps[SKY_STEPS];
} ray;

typedef struct tracer {
    const pl_relief_def *def;
    pl_relief_plane plane;
    float *heights, *light[SKIES]; /* planes */
    /* Until the last stage, x, y and `share` hold the light of the three skies: `direct` what arrives
     * directly, with its moment along z, and `total` all of it. */
    pl_relief_texel *direct, *total;
    bool is_bouncing;
    ray rays[SKY_RAYS];
    run *runs; /* a band for each worker */
} tracer;

/* Abramowitz and Stegun 4.4.45, for x from 0 to 1: good to 7e-5. */
PL_INLINE float arc_cosine(float x)
{
    return sqrtf(pl_max(1 - x, 0)) * (1.5707288f + x * (-0.2121144f + x * (0.074261f - 0.0187293f * x)));
}

PL_INLINE float blend(const float *plane, pl_relief_taps taps, uint32_t i)
{
    return plane[taps.first + i] + taps.share * (plane[taps.second + i] - plane[taps.first + i]);
}

/* At the elevation e, with the surface rising by t along the ray, the cosine is n.z (sin e - t cos e) and
 * the solid angle cos e de. These are its integrals from the horizon up, times 1, cos e and sin e. */
PL_KERNEL void see_sky(const tracer *self, const ray *along, int32_t x, int32_t y, uint32_t count, run *row)
{
    const float *heights = self->heights, *own = heights + (size_t)y * self->plane.stride + x;
    vec2 direction = along->direction;
    float horizons[RUN];
    FOR_RUN (i, count)
        horizons[i] = pl_max(row->slope_x[i] * direction.x + row->slope_y[i] * direction.y, 0);
    for (uint32_t k = 0; k < SKY_STEPS; k++) {
        pl_relief_taps taps = pl_relief_taps_at(self->plane, along->steps[k], x, y);
        FOR_RUN (i, count)
            horizons[i] = pl_max(horizons[i], (blend(heights, taps, i) - own[i]) * taps.nearness);
    }
    FOR_RUN (i, count) {
        float t = row->slope_x[i] * direction.x + row->slope_y[i] * direction.y;
        float c = 1 / sqrtf(1 + pl_square(horizons[i])), s = horizons[i] * c;
        float outward = c * c * c - t * (2 - 3 * s + s * s * s);
        row->sums[0][i] += outward * direction.x;
        row->sums[1][i] += outward * direction.y;
        row->sums[2][i] += c * c - t * (arc_cosine(s) - s * c);
        row->sums[3][i] += 1 - s * s * s - t * c * c * c;
    }
}

/* Each step that lifts the horizon from the slope a to b shows its light in that band. Over level ground the
 * band's form factor is (b^2 - a^2) / ((1 + a^2)(1 + b^2)). The weights only choose among the slopes in
 * view: how much they fill in all is known from the sky's finer march. */
PL_KERNEL void see_slopes(const tracer *self, const ray *along, int32_t x, int32_t y, uint32_t count,
                          run *row)
{
    const float *heights = self->heights, *own = heights + (size_t)y * self->plane.stride + x;
    const float *light_x = self->light[0], *light_y = self->light[1], *light_white = self->light[2];
    float tangents[RUN], horizons[RUN];
    FOR_RUN (i, count)
        horizons[i] = tangents[i] =
            row->slope_x[i] * along->direction.x + row->slope_y[i] * along->direction.y;
    for (uint32_t k = 0; k < BOUNCE_STEPS; k++) {
        pl_relief_taps taps = pl_relief_taps_at(self->plane, along->steps[k], x, y);
        FOR_RUN (i, count) {
            float a = horizons[i], b = pl_max(a, (blend(heights, taps, i) - own[i]) * taps.nearness);
            float band = (b - a) * (a + b - 2 * tangents[i]) / ((1 + a * a) * (1 + b * b));
            horizons[i] = b;
            row->sums[0][i] += band * blend(light_x, taps, i);
            row->sums[1][i] += band * blend(light_y, taps, i);
            row->sums[2][i] += band * blend(light_white, taps, i);
            row->sums[3][i] += band;
        }
    }
}

/* Bounces start from the guess that a pixel's surroundings are as bright as itself. That is exact for black
 * and for white relief, and leaves the passes little to do. */
static void keep_direct(const tracer *self, const run *row, size_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        float scale = 1 / (SKY_RAYS * sqrtf(1 + pl_square(row->slope_x[i]) + pl_square(row->slope_y[i])));
        float open = pl_clamp(row->sums[2][i] * scale, 1e-6f, 1);
        vec3 moment = v3_scale((vec3){row->sums[0][i], row->sums[1][i], row->sums[3][i]}, scale * 2 / 3);
        self->direct[first + i] = (pl_relief_texel){moment, open};
        self->total[first + i] = (pl_relief_texel){moment, open / (1 - self->def->albedo * (1 - open))};
    }
}

static void keep_bounced(const tracer *self, const run *row, size_t first, uint32_t count)
{
    const float own = 1e-4f; /* where the march meets nothing, the pixel's own light stands in */
    for (uint32_t i = 0; i < count; i++) {
        pl_relief_texel direct = self->direct[first + i], *total = &self->total[first + i];
        float scale = self->def->albedo * (1 - direct.share) / (row->sums[3][i] + own);
        total->vector.x = direct.vector.x + scale * row->sums[0][i];
        total->vector.y = direct.vector.y + scale * row->sums[1][i];
        total->share = direct.share + scale * (row->sums[2][i] + own * total->share);
    }
}

static uint32_t runs_across(const pl_relief_def *def)
{
    return (def->width + RUN - 1) / RUN;
}

static void march_block(void *context, uint32_t block, uint32_t end, uint32_t worker)
{
    (void)end;
    const tracer *self = context;
    const pl_relief_def *def = self->def;
    uint32_t x = block % runs_across(def) * RUN, y = block / runs_across(def) * BAND;
    uint32_t count = pl_min_u32(RUN, def->width - x), rows = pl_min_u32(BAND, def->height - y);
    run *band = self->runs + (size_t)worker * BAND;
    for (uint32_t row = 0; row < rows; row++) {
        const vec2 *slopes = def->slopes + (size_t)(y + row) * def->width + x;
        memset(band[row].sums, 0, sizeof band[row].sums);
        for (uint32_t i = 0; i < count; i++) {
            band[row].slope_x[i] = slopes[i].x;
            band[row].slope_y[i] = slopes[i].y;
        }
    }
    for (uint32_t k = 0; k < (self->is_bouncing ? BOUNCE_RAYS : SKY_RAYS); k++)
        for (uint32_t row = 0; row < rows; row++)
            if (self->is_bouncing)
                see_slopes(self, &self->rays[k], (int32_t)x, (int32_t)(y + row), count, &band[row]);
            else
                see_sky(self, &self->rays[k], (int32_t)x, (int32_t)(y + row), count, &band[row]);
    for (uint32_t row = 0; row < rows; row++)
        (self->is_bouncing ? keep_bounced : keep_direct)(self, &band[row], (size_t)(y + row) * def->width + x,
                                                         count);
}

static void go_on_into_next_tile(pl_relief_plane plane, float *row)
{
    for (size_t x = (size_t)plane.width; x < plane.stride; x++)
        row[x] = row[x - (size_t)plane.width];
}

static void spread_heights(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const tracer *self = context;
    for (size_t y = begin; y < end; y++) {
        float *row = self->heights + y * self->plane.stride;
        memcpy(row, self->def->heights + y * self->def->width, self->def->width * sizeof(float));
        go_on_into_next_tile(self->plane, row);
    }
}

static void spread_light(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const tracer *self = context;
    for (size_t y = begin; y < end; y++) {
        const pl_relief_texel *total = self->total + y * self->def->width;
        size_t start = y * self->plane.stride;
        for (size_t x = 0; x < self->def->width; x++) {
            self->light[0][start + x] = total[x].vector.x;
            self->light[1][start + x] = total[x].vector.y;
            self->light[2][start + x] = total[x].share;
        }
        for (uint32_t sky = 0; sky < SKIES; sky++)
            go_on_into_next_tile(self->plane, self->light[sky] + start);
    }
}

/* The basis vectors' azimuths are 0, 120 and 240 degrees. A negative weight would take a lamp's colour
 * out of the sky's, and fringe shadows with its complement. */
static void finish_rows(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const tracer *self = context;
    for (size_t i = (size_t)begin * self->def->width; i < (size_t)end * self->def->width; i++) {
        pl_relief_texel *total = &self->total[i];
        float even = total->share / 3;
        float along = LEAN * total->vector.x / 3, across = LEAN * total->vector.y / sqrtf(3);
        vec3 leaning = {even + 2 * along, even - along + across, even - along - across};
        leaning = v3_max(leaning, (vec3){0, 0, 0});
        total->vector = v3_scale(leaning, total->share / (leaning.x + leaning.y + leaning.z));
        vec3 moment = self->direct[i].vector;
        self->direct[i].vector = v3_unit((vec3){moment.x, moment.y, pl_max(moment.z, 1e-6f)});
    }
}

/* In pixels. */
static float reach_of(const pl_relief_def *def)
{
    float low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < (size_t)def->width * def->height; i++) {
        low = pl_min(low, def->heights[i]);
        high = pl_max(high, def->heights[i]);
    }
    float pixel = pl_min(v2_length(def->right), v2_length(def->up));
    return pl_clamp(REACH_IN_DEPTHS * (high - low) / pixel, 1, (float)pl_max_u32(def->width, def->height));
}

/* Opposite rays take the same steps, so that a symmetric relief gets symmetric light. */
static bool march(pl_job *job, tracer *self, float reach, float turn, float until)
{
    uint32_t rays = self->is_bouncing ? BOUNCE_RAYS : SKY_RAYS;
    for (uint32_t k = 0; k < rays; k++) {
        float azimuth = 2 * PL_PI * ((float)k + turn) / (float)rays;
        float phase = fmodf(0.618034f * (float)(k % (rays / 2)) + turn, 1);
        self->rays[k].direction = (vec2){cosf(azimuth), sinf(azimuth)};
        pl_plan_relief_ray(self->def, self->rays[k].direction, reach, phase,
                           self->is_bouncing ? BOUNCE_STEPS : SKY_STEPS, self->rays[k].steps);
    }
    pl_job_span(job, until);
    uint32_t blocks = runs_across(self->def) * ((self->def->height + BAND - 1) / BAND);
    return pl_parallel_for(job, blocks, 1, march_block, self);
}

static bool check(pl_job *job, const pl_relief_def *def)
{
    if (!def->width || !def->height || pl_max_u32(def->width, def->height) > PL_LARGEST_RELIEF)
        return pl_fail(job, PL_BAD_INPUT, "a relief has 1 to %d pixels along a side", PL_LARGEST_RELIEF);
    float area = fabsf(v2_cross(def->right, def->up));
    if (!(area > 1e-12f && v2_length(def->right) + v2_length(def->up) < 1e12f))
        return pl_fail(job, PL_BAD_INPUT, "the relief's pixels have no area");
    if (!(def->albedo >= 0 && def->albedo <= 1))
        return pl_fail(job, PL_BAD_INPUT, "the albedo must be 0 to 1");
    return true;
}

bool pl_trace_relief(pl_job *job, const pl_relief_def *def, pl_relief_texel *weights,
                     pl_relief_texel *normals)
{
    if (!check(job, def))
        return false;
    pl_arena arena = {0};
    /* The 16 also keep rows of a power of two from sharing their places in the cache. */
    pl_relief_plane plane = {(int32_t)def->width, (int32_t)def->height,
                             def->width + pl_min_u32(def->width, RUN) + 16};
    tracer self = {.def = def, .plane = plane, .direct = normals, .total = weights};
    uint32_t passes = def->albedo > 0 ? BOUNCE_PASSES : 0;
    self.runs = PL_NEW(job, &arena, run, (size_t)job->threads * BAND);
    self.heights = PL_NEW(job, &arena, float, plane.stride * def->height);
    for (uint32_t sky = 0; passes && sky < SKIES; sky++)
        self.light[sky] = PL_NEW(job, &arena, float, plane.stride * def->height);

    float reach = reach_of(def);
    pl_parallel_for(job, def->height, BAND, spread_heights, &self);
    march(job, &self, reach, 0.5f, 1 / (float)(passes + 1));
    self.is_bouncing = true;
    for (uint32_t pass = 0; pass < passes; pass++) {
        pl_parallel_for(job, def->height, BAND, spread_light, &self);
        march(job, &self, reach, pass % 2 ? 0.5f : 0, (float)(pass + 2) / (float)(passes + 1));
    }
    pl_parallel_for(job, def->height, BAND, finish_rows, &self);
    pl_arena_free(&arena);
    return pl_running(job);
}
