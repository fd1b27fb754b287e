#include "bake/cells.h"

/* At the default quality, large triangles get so many more cells: these, and a share of all triangles. */
#define SPARE_CELLS 45000.0f
#define SPARE_CELLS_PER_TRIANGLE 0.25f
#define DEFAULT_PATCH_TEXELS 3.0f

/* A sliver counts as wide as this share of its length, so that light can vary along it. */
#define SLIVER 0.2f

/* Widths are powers of the square root of two, so a small edit seldom changes any other mesh's cells. */
enum { STEPS = 200, STEP_OF_ONE = 120, MOST_CELLS = 1 << 30 };

static float width_at(uint32_t step)
{
    return exp2f(0.5f * (float)((int32_t)step - STEP_OF_ONE));
}

static float size_of(const pl_scene *scene, uint32_t triangle)
{
    const vec3 *corners = scene->corners[triangle];
    float size = sqrtf(2 * scene->surfaces[triangle].area);
    for (uint32_t k = 0; k < 3 && size > 0; k++)
        size = pl_max(size, SLIVER * v3_length(v3_sub(corners[(k + 1) % 3], corners[k])));
    return size;
}

static uint32_t divisions_for(float size, float width)
{
    return size > 0 ? (uint32_t)pl_min(1 + size / width, PL_MOST_DIVISIONS) : 0;
}

static bool check_triangles(pl_job *job, const pl_scene *scene, const uint32_t *triangles, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (triangles[i] >= scene->triangle_count)
            return pl_fail(job, PL_BAD_INPUT, "there is no triangle %u", triangles[i]);
    return true;
}

float pl_divide_triangles(pl_job *job, const pl_solver *solver, const uint32_t *triangles, uint32_t count,
                          uint32_t *divisions)
{
    pl_arena arena = {0};
    float *sizes = PL_NEW(job, &arena, float, count);
    float width = 0;
    if (sizes && check_triangles(job, &solver->scene, triangles, count)) {
        for (uint32_t i = 0; i < count; i++)
            sizes[i] = size_of(&solver->scene, triangles[i]);
        float spare = (SPARE_CELLS + SPARE_CELLS_PER_TRIANGLE * (float)count) *
                      pl_square(DEFAULT_PATCH_TEXELS / solver->quality.patch_texels);
        uint32_t too_fine = 0;
        uint32_t fitting = STEPS;
        while (fitting - too_fine > 1) {
            uint32_t middle = (too_fine + fitting) / 2;
            width = width_at(middle);
            uint64_t cells = 0;
            for (uint32_t i = 0; i < count; i++)
                cells += (uint64_t)divisions_for(sizes[i], width) * divisions_for(sizes[i], width);
            *((float)cells <= (float)count + spare ? &fitting : &too_fine) = middle;
        }
        /* A few triangles fit at any width, and none needs cells finer than it can have. */
        float least = INFINITY;
        for (uint32_t i = 0; i < count; i++)
            least = sizes[i] > 0 ? pl_min(least, sizes[i] / PL_MOST_DIVISIONS) : least;
        width = pl_max(width_at(fitting), pl_min(least, PL_FARTHEST));
        for (uint32_t i = 0; i < count; i++)
            divisions[i] = divisions_for(sizes[i], width);
    }
    pl_arena_free(&arena);
    return width;
}

/* Cells are counted in rows from corner 0. Each has one corner and two steps, in the triangle's weights. */
static vec2 within_cell(uint32_t divisions, uint32_t cell, vec2 weights)
{
    uint32_t row = (uint32_t)sqrtf((float)cell);
    uint32_t along = cell - row * row;
    uint32_t column = along / 2;
    vec2 corner = {(float)(row - column), (float)column};
    vec2 place = along % 2 ? v2_sub(v2_add(corner, (vec2){0, 1}), weights) : v2_add(corner, weights);
    return v2_scale(place, 1 / (float)divisions);
}

static void spread(const void *context, uint32_t cell, uint32_t count, pl_place *places)
{
    const pl_cells *self = context;
    uint32_t owner = self->owners[cell];
    uint32_t seed = pl_place_seed(self->samples[cell].middle);
    for (uint32_t i = 0; i < count; i++) {
        vec2 weights = pl_fold_into_triangle(pl_even2(seed, i));
        places[i] = (pl_place){self->cut.triangles[owner],
                               within_cell(self->cut.divisions[owner], cell - self->firsts[owner], weights)};
    }
}

bool pl_cells_create(pl_job *job, pl_arena *arena, const pl_scene *scene, pl_cut_triangles cut,
                     pl_cells *cells)
{
    *cells = (pl_cells){cut, .firsts = PL_NEW(job, arena, uint32_t, (size_t)cut.count + 1)};
    if (!pl_running(job) || !check_triangles(job, scene, cut.triangles, cut.count))
        return false;
    for (uint32_t i = 0; i < cut.count; i++) {
        if (cut.divisions[i] > (scene->surfaces[cut.triangles[i]].area > 0 ? PL_MOST_DIVISIONS : 0) ||
            cells->count > MOST_CELLS)
            return pl_fail(job, PL_BAD_INPUT, "triangle %u is cut into too many cells", cut.triangles[i]);
        cells->firsts[i + 1] = cells->count += cut.divisions[i] * cut.divisions[i];
    }
    cells->owners = PL_NEW(job, arena, uint32_t, cells->count);
    cells->samples = PL_NEW(job, arena, pl_sample, cells->count);
    for (uint32_t i = 0; i < cut.count && pl_running(job); i++)
        for (uint32_t cell = cells->firsts[i]; cell < cells->firsts[i + 1]; cell++) {
            vec2 middle = within_cell(cut.divisions[i], cell - cells->firsts[i], (vec2){1 / 3.0f, 1 / 3.0f});
            cells->owners[cell] = i;
            cells->samples[cell] = (pl_sample){
                {cut.triangles[i], middle}, size_of(scene, cut.triangles[i]) / (float)cut.divisions[i], 1};
        }
    return pl_running(job);
}

pl_samples pl_samples_of_cells(const pl_cells *cells)
{
    return (pl_samples){cells->samples, cells->count, spread, cells};
}

uint32_t pl_cells_beside(const pl_cells *cells, uint32_t triangle, uint32_t cell,
                         uint32_t beside[PL_MOST_BESIDE])
{
    uint32_t first = cells->firsts[triangle];
    int32_t own_row = (int32_t)sqrtf((float)(cell - first));
    int32_t from_middle = (int32_t)(cell - first) - own_row * (own_row + 1);
    uint32_t count = 0;
    for (int32_t row = own_row - 1; row <= own_row + 1 && row < (int32_t)cells->cut.divisions[triangle];
         row++)
        for (int32_t along = from_middle - 2; along <= from_middle + 2; along++)
            if (-row <= along && along <= row)
                beside[count++] = first + (uint32_t)(row * (row + 1) + along);
    return count;
}
