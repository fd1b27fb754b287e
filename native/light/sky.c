#include "light/sky.h"

#include "base/random.h"
#include "base/sort.h"
#include "light/panorama.h"
#include "light/sampling.h"

/* Whatever is this many times brighter than the mean may belong to a peak... */
#define PEAK_THRESHOLD 4.0f
/* ...if it lies within this angle (a cosine) of the brightest pixel, and the peak holds this share
 * of all the light. */
#define PEAK_CONE 0.98f
#define PEAK_SHARE 0.01f

/* A smaller panorama is read in finer steps, so that every cell gets some of it. */
enum { LEAST_WIDTH = 8 * PL_SKY_SIDE, LEAST_HEIGHT = 4 * PL_SKY_SIDE };

typedef struct bright_pixel {
    vec3 direction;
    vec3 excess; /* radiance over the threshold, times solid angle */
    float brightness;
    uint32_t index;
    bool is_taken;
} bright_pixel;

typedef struct splitting {
    pl_panorama panorama;
    pl_sky *sky;
    bright_pixel *bright;
    uint32_t bright_count;
    float total; /* brightness times solid angle */
    float cell_angles[PL_SKY_CELLS];
} splitting;

static float pixel_angle(uint32_t row, uint32_t width, uint32_t height)
{
    float low = pl_panorama_rise((float)row / (float)height).y;
    return (pl_panorama_rise((float)(row + 1) / (float)height).y - low) * 2 * PL_PI / (float)width;
}

static vec3 direction_in_pixel(const pl_panorama *panorama, uint32_t index, vec2 within)
{
    uint32_t row = index / panorama->width;
    return pl_panorama_direction(
        pl_panorama_heading(((float)(index % panorama->width) + within.x) / (float)panorama->width),
        pl_panorama_rise(((float)row + within.y) / (float)panorama->height));
}

static bool add_up(pl_job *job, splitting *self)
{
    const pl_panorama *panorama = &self->panorama;
    for (uint32_t y = 0; y < panorama->height; y++) {
        float row = 0;
        for (uint32_t x = 0; x < panorama->width; x++) {
            vec3 radiance = panorama->radiance[(size_t)y * panorama->width + x];
            if (!v3_finite(radiance) || v3_largest(v3_scale(radiance, -1)) > 0)
                return pl_fail(job, PL_BAD_INPUT, "the sky is negative or not finite at pixel %u, %u", x, y);
            row += v3_brightness(radiance);
        }
        self->total += row * pixel_angle(y, panorama->width, panorama->height);
    }
    return true;
}

static float threshold_of(const splitting *self)
{
    return PEAK_THRESHOLD * self->total / (4 * PL_PI);
}

/* Counts the bright pixels, and lists them if there is a list. */
static void find_bright_pixels(splitting *self)
{
    const pl_panorama *panorama = &self->panorama;
    float threshold = threshold_of(self);
    self->bright_count = 0;
    for (uint32_t i = 0; i < panorama->width * panorama->height; i++) {
        float brightness = v3_brightness(panorama->radiance[i]);
        if (brightness <= threshold)
            continue;
        if (self->bright) {
            float share = (1 - threshold / brightness) *
                          pixel_angle(i / panorama->width, panorama->width, panorama->height);
            self->bright[self->bright_count] =
                (bright_pixel){direction_in_pixel(panorama, i, (vec2){0.5f, 0.5f}),
                               v3_scale(panorama->radiance[i], share), brightness, i, false};
        }
        self->bright_count++;
    }
}

/* Lays the directions out as a grid of equal shares: in rows along one axis, and each row along the other.
 * So numbers that are even in the unit square pick directions that are even over the peak. */
static void stratify(pl_job *job, vec3 axis, vec3 *directions)
{
    vec3 across[2];
    v3_frame(axis, &across[0], &across[1]);
    for (uint32_t pass = 0; pass < 2; pass++) {
        pl_keyed order[PL_PEAK_DIRECTIONS];
        vec3 unsorted[PL_PEAK_DIRECTIONS];
        for (uint32_t i = 0; i < PL_PEAK_DIRECTIONS; i++) {
            uint64_t row = pass ? i / PL_PEAK_SIDE : 0;
            float place = pl_clamp(1 + v3_dot(directions[i], across[pass]), 0, 2);
            order[i] = (pl_keyed){row << 32 | (uint32_t)(place * 0x1p30f), i};
            unsorted[i] = directions[i];
        }
        pl_sort(job, order, PL_PEAK_DIRECTIONS);
        for (uint32_t i = 0; i < PL_PEAK_DIRECTIONS; i++)
            directions[i] = unsorted[order[i].item];
    }
}

static bool is_in_peak(const bright_pixel *pixel, vec3 axis)
{
    return !pixel->is_taken && v3_dot(pixel->direction, axis) > PEAK_CONE;
}

/* Makes a lamp of the brightest pixel's surroundings. False if they are too weak. */
static bool take_peak(pl_job *job, splitting *self, pl_lamp *lamp, vec3 *directions)
{
    bright_pixel brightest = {0};
    for (uint32_t i = 0; i < self->bright_count; i++)
        if (!self->bright[i].is_taken && self->bright[i].brightness > brightest.brightness)
            brightest = self->bright[i];
    vec3 sum = {0};
    for (uint32_t i = 0; i < self->bright_count; i++)
        if (is_in_peak(&self->bright[i], brightest.direction))
            sum = v3_add(sum, self->bright[i].excess);
    if (!(v3_brightness(sum) > PEAK_SHARE * self->total))
        return false;

    *lamp = (pl_lamp){.kind = PL_LAMP_SKY_PEAK,
                      .intensity = v3_scale(sum, 1 / PL_PI),
                      .forward = v3_scale(brightest.direction, -1),
                      .directions = directions};
    uint32_t count = 0;
    float due = 0.5f;
    for (uint32_t i = 0; i < self->bright_count; i++) {
        bright_pixel *pixel = &self->bright[i];
        if (!is_in_peak(pixel, brightest.direction))
            continue;
        pixel->is_taken = true;
        due += PL_PEAK_DIRECTIONS * v3_brightness(pixel->excess) / v3_brightness(sum);
        for (; count < pl_min_u32((uint32_t)due, PL_PEAK_DIRECTIONS); count++) {
            /* Linear interpolation spreads a pixel's light to the centres of its neighbours. */
            vec2 u = pl_even2(1, count);
            vec2 within = {0.5f + pl_sample_tent(u.x), 0.5f + pl_sample_tent(u.y)};
            directions[count] = direction_in_pixel(&self->panorama, pixel->index, within);
            lamp->radius = pl_max(lamp->radius, v3_length(v3_sub(directions[count], brightest.direction)));
        }
    }
    while (count < PL_PEAK_DIRECTIONS)
        directions[count++] = brightest.direction;
    stratify(job, brightest.direction, directions);
    return true;
}

/* Averages the panorama into the cells, with its peaks cut down to the threshold. */
static void fill_cells(pl_job *job, pl_arena *arena, splitting *self)
{
    const pl_panorama *panorama = &self->panorama;
    float threshold = threshold_of(self);
    uint32_t repeats_x = 1 + (LEAST_WIDTH - 1) / panorama->width;
    uint32_t repeats_y = 1 + (LEAST_HEIGHT - 1) / panorama->height;
    uint32_t width = panorama->width * repeats_x;
    uint32_t height = panorama->height * repeats_y;
    vec2 *headings = PL_NEW(job, arena, vec2, width);
    bool *is_cut = PL_NEW(job, arena, bool, (size_t)panorama->width * panorama->height);
    if (!pl_running(job))
        return;
    for (uint32_t i = 0; i < self->bright_count; i++)
        is_cut[self->bright[i].index] = self->bright[i].is_taken;
    for (uint32_t x = 0; x < width; x++)
        headings[x] = pl_panorama_heading(((float)x + 0.5f) / (float)width);
    for (uint32_t y = 0; y < height; y++) {
        vec2 rise = pl_panorama_rise(((float)y + 0.5f) / (float)height);
        float angle = pixel_angle(y, width, height);
        for (uint32_t x = 0; x < width; x++) {
            uint32_t index = y / repeats_y * panorama->width + x / repeats_x;
            vec3 radiance = panorama->radiance[index];
            uint32_t cell = pl_sky_cell(pl_panorama_direction(headings[x], rise));
            float kept = is_cut[index] ? threshold / v3_brightness(radiance) : 1;
            self->sky->radiance[cell] =
                rgba_step(self->sky->radiance[cell], rgba_from(radiance), kept * angle);
            self->cell_angles[cell] += angle;
        }
    }
    for (uint32_t cell = 0; cell < PL_SKY_CELLS; cell++)
        self->sky->radiance[cell] = rgba_scale(self->sky->radiance[cell], 1 / self->cell_angles[cell]);
}

bool pl_sky_build(pl_job *job, pl_panorama panorama, pl_sky *sky)
{
    splitting self = {.panorama = panorama, .sky = sky};
    if (!add_up(job, &self))
        return false;
    pl_arena arena = {0};
    find_bright_pixels(&self);
    self.bright = PL_NEW(job, &arena, bright_pixel, self.bright_count);
    if (self.bright) {
        find_bright_pixels(&self);
        while (sky->peak_count < PL_MOST_PEAKS &&
               take_peak(job, &self, &sky->peaks[sky->peak_count], sky->peak_directions[sky->peak_count]))
            sky->peak_count++;
        fill_cells(job, &arena, &self);
    }
    pl_arena_free(&arena);
    return pl_running(job);
}
