#include "image/mips.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/polygon.h"
#include "base/simd.h"
#include "base/sort.h"

#include <string.h>

/* A chart that ends on a pixel's edge must not cover it by rounding. In pixels. */
#define SLIVER 0.01f
/* The owner of a pixel on which two charts lie. */
#define CONTESTED UINT32_MAX

enum { DEEPEST = 12, RINGS = 2 };

static uint32_t root_of(uint32_t *parents, uint32_t item)
{
    while (parents[item] != item)
        item = parents[item] = parents[parents[item]];
    return item;
}

static bool join_charts(pl_job *job, const vec2 *corners, uint32_t count, pl_keyed *keyed, uint32_t *parents)
{
    for (uint32_t corner = 0; corner < 3 * count; corner++) {
        memcpy(&keyed[corner].key, &corners[corner], sizeof(vec2));
        keyed[corner].item = parents[corner / 3] = corner / 3;
    }
    if (!pl_sort(job, keyed, 3 * count))
        return false;
    for (uint32_t i = 1; i < 3 * count; i++)
        if (keyed[i].key == keyed[i - 1].key) {
            uint32_t root = root_of(parents, keyed[i - 1].item);
            parents[root_of(parents, keyed[i].item)] = root;
        }
    return true;
}

typedef struct stamping {
    pl_coverage coverage;
    uint32_t chart;
} stamping;

static void stamp_cells(void *context, pl_cell first, uint32_t count)
{
    const stamping *self = context;
    uint32_t *row = self->coverage.charts + (size_t)first.y * self->coverage.width + first.x;
    for (uint32_t i = 0; i < count; i++)
        row[i] = row[i] && row[i] != self->chart ? CONTESTED : self->chart;
}

static void stamp_triangle(const vec2 corners[3], stamping *stamp)
{
    float area = v2_cross(v2_sub(corners[1], corners[0]), v2_sub(corners[2], corners[0]));
    if (area == 0 || !isfinite(area))
        return;
    /* Shrinks it about the centre of its inscribed circle, which moves every side in by as much. */
    vec2 centre = {0};
    float perimeter = 0;
    for (int k = 0; k < 3; k++) {
        float opposite = v2_length(v2_sub(corners[(k + 1) % 3], corners[(k + 2) % 3]));
        centre = v2_add(centre, v2_scale(v2_sub(corners[k], corners[0]), opposite));
        perimeter += opposite;
    }
    centre = v2_add(corners[0], v2_scale(centre, 1 / perimeter));
    float share = pl_min(SLIVER * perimeter / fabsf(area), 0.5f);
    vec3 shrunk[3];
    for (int k = 0; k < 3; k++) {
        vec2 moved = v2_add(corners[k], v2_scale(v2_sub(centre, corners[k]), share));
        shrunk[k] = (vec3){moved.x, moved.y, 0.5f};
    }
    pl_box page = {{0, 0, 0}, {(float)stamp->coverage.width, (float)stamp->coverage.height, 1}};
    pl_cells_of_triangle(shrunk, page, stamp_cells, stamp);
}

/* The pixels that read a texel along one axis: from `first` to before `end`. */
typedef struct readers {
    uint32_t first, end;
    float centre;
} readers;

static readers readers_of(uint32_t texel, uint32_t step, uint32_t size)
{
    uint32_t centre = texel * step + step / 2;
    return (readers){centre - pl_min_u32(centre, step), pl_min_u32(centre + step, size), (float)centre};
}

static bool is_read_by_two(pl_coverage coverage, readers columns, readers rows)
{
    uint32_t seen = 0;
    for (size_t y = rows.first; y < rows.end; y++)
        for (uint32_t x = columns.first; x < columns.end; x++) {
            uint32_t chart = coverage.charts[y * coverage.width + x];
            if (chart == CONTESTED || (chart && seen && chart != seen))
                return true;
            seen = chart ? chart : seen;
        }
    return false;
}

static bool has_level(pl_coverage coverage, uint32_t level)
{
    return level >= 1 && level <= DEEPEST && (coverage.width | coverage.height) % (1U << level) == 0;
}

static bool is_clean(pl_coverage coverage, uint32_t level)
{
    uint32_t step = 1U << level;
    for (uint32_t y = 0; y < coverage.height / step; y++)
        for (uint32_t x = 0; x < coverage.width / step; x++)
            if (is_read_by_two(coverage, readers_of(x, step, coverage.width),
                               readers_of(y, step, coverage.height)))
                return false;
    return true;
}

bool pl_cover_page(pl_job *job, const vec2 *corners, uint32_t triangle_count, pl_coverage coverage,
                   uint32_t *levels)
{
    pl_arena arena = {0};
    pl_keyed *keyed = PL_NEW(job, &arena, pl_keyed, 3 * (size_t)triangle_count);
    uint32_t *parents = PL_NEW(job, &arena, uint32_t, triangle_count);
    if (pl_running(job) && join_charts(job, corners, triangle_count, keyed, parents)) {
        memset(coverage.charts, 0, sizeof *coverage.charts * coverage.width * coverage.height);
        for (uint32_t t = 0; t < triangle_count && pl_running(job); t++)
            stamp_triangle(&corners[3 * (size_t)t], &(stamping){coverage, root_of(parents, t) + 1});
        uint32_t clean = 0;
        while (clean < *levels && has_level(coverage, clean + 1) && is_clean(coverage, clean + 1))
            clean++;
        *levels = clean;
    }
    pl_arena_free(&arena);
    return pl_running(job);
}

typedef struct shrinking {
    pl_coverage coverage;
    const float *page;
    float *smaller;
    uint32_t step, width, height;
    uint8_t
        *rings; /* for each texel: 1 if a chart reads it, else one more than its nearest filled neighbour */
} shrinking;

static rgba load(const float *pixels, size_t index)
{
    rgba pixel;
    memcpy(&pixel, pixels + 4 * index, sizeof pixel);
    return pixel;
}

static void store_mean(const shrinking *self, size_t texel, rgba sum, float weight, uint8_t ring)
{
    rgba mean = rgba_scale(sum, weight > 0 ? 1 / weight : 0);
    memcpy(self->smaller + 4 * texel, &mean, sizeof mean);
    self->rings[texel] = weight > 0 ? ring : 0;
}

static void shrink_rows(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const shrinking *self = context;
    pl_coverage coverage = self->coverage;
    for (uint32_t row = begin; row < end; row++)
        for (uint32_t column = 0; column < self->width; column++) {
            readers columns = readers_of(column, self->step, coverage.width);
            readers rows = readers_of(row, self->step, coverage.height);
            rgba sum = rgba_grey(0);
            float total = 0;
            for (size_t y = rows.first; y < rows.end; y++)
                for (uint32_t x = columns.first; x < columns.end; x++)
                    if (coverage.charts[y * coverage.width + x]) {
                        float weight = ((float)self->step - fabsf((float)x + 0.5f - columns.centre)) *
                                       ((float)self->step - fabsf((float)y + 0.5f - rows.centre));
                        sum = rgba_step(sum, load(self->page, y * coverage.width + x), weight);
                        total += weight;
                    }
            store_mean(self, (size_t)row * self->width + column, sum, total, 1);
        }
}

/* No chart reads these texels, but anisotropic filters reach them, and black would upset block encoders. */
static void fill_ring(const shrinking *self, uint8_t ring)
{
    for (uint32_t row = 0; row < self->height; row++)
        for (uint32_t column = 0; column < self->width; column++) {
            if (self->rings[(size_t)row * self->width + column])
                continue;
            rgba sum = rgba_grey(0);
            float count = 0;
            for (size_t y = row - (row > 0); y < pl_min_u32(row + 2, self->height); y++)
                for (uint32_t x = column - (column > 0); x < pl_min_u32(column + 2, self->width); x++)
                    if (self->rings[y * self->width + x] == ring - 1) {
                        sum = rgba_add(sum, load(self->smaller, y * self->width + x));
                        count++;
                    }
            store_mean(self, (size_t)row * self->width + column, sum, count, ring);
        }
}

bool pl_shrink_page(pl_job *job, pl_coverage coverage, const float *page, uint32_t level, float *smaller)
{
    if (!has_level(coverage, level))
        return pl_fail(job, PL_BAD_INPUT, "the page has no mip level %u", level);
    pl_arena arena = {0};
    shrinking self = {coverage, page, smaller, 1U << level, coverage.width >> level, coverage.height >> level,
                      NULL};
    self.rings = PL_NEW(job, &arena, uint8_t, (size_t)self.width *self.height);
    if (pl_running(job) && pl_parallel_for(job, self.height, 8, shrink_rows, &self))
        for (int ring = 2; ring <= 1 + RINGS; ring++)
            fill_ring(&self, (uint8_t)ring);
    pl_arena_free(&arena);
    return pl_running(job);
}
