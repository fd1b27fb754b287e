#include "atlas/stamp.h"

/* More than a UV can move when it is scaled to the page and rounded to a float. */
static const float SLACK = 1.0f / 256;

typedef struct mask {
    uint8_t *texels;
    uint32_t size[2];
} mask;

static uint32_t cell_of(float coordinate, uint32_t cell_count)
{
    return (uint32_t)pl_clamp(coordinate, 0, (float)(cell_count - 1));
}

/* A cell is the square between four texel centres. A triangle that touches it claims all four. */
static void draw(const mask *self, const vec2 *points, uint32_t padding)
{
    uint32_t columns = self->size[0] - padding, rows = self->size[1] - padding;
    pl_rect bounds = pl_rect_of_points(points, 3);
    uint32_t first_row = cell_of(bounds.low.y - SLACK, rows), last_row = cell_of(bounds.high.y + SLACK, rows);
    for (uint32_t row = first_row; row <= last_row; row++) {
        float left = bounds.high.x, right = bounds.low.x;
        for (uint32_t k = 0; k < 3; k++) {
            vec2 from = points[k], step = v2_sub(points[(k + 1) % 3], from);
            float below = (float)row - SLACK - from.y, above = (float)row + 1 + SLACK - from.y;
            if (pl_max(step.y, 0) < below || pl_min(step.y, 0) > above)
                continue;
            bool is_level = fabsf(step.y) < 1e-6f;
            float enters = from.x + step.x * (is_level ? 0 : pl_clamp(below / step.y, 0, 1));
            float leaves = from.x + step.x * (is_level ? 1 : pl_clamp(above / step.y, 0, 1));
            left = pl_min(left, pl_min(enters, leaves));
            right = pl_max(right, pl_max(enters, leaves));
        }
        uint32_t first = cell_of(pl_min(left, right) - SLACK, columns),
                 last = cell_of(right + SLACK, columns);
        for (uint32_t y = row; y <= row + padding && first <= last; y++)
            memset(&self->texels[(size_t)y * self->size[0] + first], 1, last - first + 1 + padding);
    }
}

/* Returns how many runs there are, and lists them unless `runs` is NULL. */
static uint32_t find_runs(const mask *self, pl_run *runs)
{
    uint32_t count = 0, width = self->size[0];
    for (uint32_t y = 0; y < self->size[1]; y++) {
        const uint8_t *row = &self->texels[(size_t)y * width], *end = row + width;
        for (const uint8_t *start = memchr(row, 1, width); start; count++) {
            const uint8_t *stop = memchr(start, 0, (size_t)(end - start));
            if (runs)
                runs[count] =
                    (pl_run){(uint16_t)y, (uint16_t)(start - row), (uint16_t)((stop ? stop : end) - start)};
            start = stop ? memchr(stop, 1, (size_t)(end - stop)) : NULL;
        }
    }
    return count;
}

static uint32_t greatest_common_divisor(uint32_t a, uint32_t b)
{
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* Neighbouring rows mostly collide together, so a search learns more from one far from the last. */
static void shuffle(const pl_run *runs, uint32_t count, pl_run *shuffled)
{
    uint32_t at = 0, stride = count * 3 / 8 + 1;
    for (uint32_t i = 1; i < count; i++)
        at = runs[i].length > runs[at].length ? i : at;
    while (greatest_common_divisor(count, stride) != 1)
        stride++;
    for (uint32_t i = 0; i < count; i++, at = (at + stride) % count)
        shuffled[i] = runs[at];
}

static mask turned(pl_scratch *scratch, const mask *upright)
{
    uint32_t width = upright->size[0], height = upright->size[1];
    mask result = {PL_TAKE(scratch, uint8_t, (size_t)width *height), {height, width}};
    for (uint32_t band = 0; result.texels && band < width; band += 16)
        for (uint32_t y = 0; y < height; y++)
            for (uint32_t x = band; x < pl_min_u32(band + 16, width); x++)
                result.texels[(size_t)x * height + height - 1 - y] = upright->texels[(size_t)y * width + x];
    return result;
}

static void describe(pl_scratch *scratch, pl_arena *memory, const mask *upright, pl_stamp *stamp)
{
    uint32_t texels = 0;
    for (uint32_t i = 0; i < stamp->texels; i++)
        texels += upright->texels[i];
    if (texels == stamp->texels)
        return;
    mask masks[2] = {*upright, turned(scratch, upright)};
    if (!masks[1].texels)
        return;
    uint32_t counts[2] = {find_runs(&masks[0], NULL), find_runs(&masks[1], NULL)};
    pl_run *in_order = PL_TAKE(scratch, pl_run, pl_max_u32(counts[0], counts[1]));
    pl_run *runs = PL_NEW(scratch->job, memory, pl_run, counts[0] + counts[1]);
    if (!in_order || !runs)
        return;
    stamp->texels = texels;
    for (uint32_t k = 0; k < 2; k++) {
        stamp->run_counts[k] = find_runs(&masks[k], in_order);
        stamp->runs[k] = runs + (k ? counts[0] : 0);
        shuffle(in_order, counts[k], stamp->runs[k]);
    }
}

pl_stamp pl_make_stamp(const pl_scratch *outer, pl_arena *memory, const vec2 *uvs, const uint32_t *triangles,
                       uint32_t count, const uint32_t size[2], uint32_t padding)
{
    pl_stamp stamp = pl_solid_stamp(size[0], size[1]);
    if (pl_min_u32(size[0], size[1]) <= padding + 1)
        return stamp;
    pl_scratch scratch = pl_scratch_within(outer);
    mask upright = {PL_TAKE(&scratch, uint8_t, stamp.texels), {size[0], size[1]}};
    for (uint32_t i = 0; i < count && pl_running(scratch.job); i++)
        draw(&upright, &uvs[(size_t)3 * triangles[i]], padding);
    if (pl_running(scratch.job))
        describe(&scratch, memory, &upright, &stamp);
    pl_scratch_end(&scratch);
    return stamp;
}
