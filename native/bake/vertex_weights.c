/* The eye judges an error against the light that is there. In a plain fit, a fleck of sunlight a hundred
 * times as bright as the shade would wash out every triangle that it touches. So a cell's weight is the
 * inverse of its brightness. */
#include "bake/vertex_weights.h"

#include "base/parallel.h"

#define BURIED_WEIGHT 1e-5f
/* Within this factor of the mean around it, a cell's gathered light differs by noise alone. Weights that
 * followed the noise would darken the fit. */
#define NOISE 1.3f
/* No cell counts as darker than this share of the mean around it: black corners would draw all the fit. */
#define LEAST_SHARE 0.02f

enum { GRAIN = 2048 };

/* Means over the cells around a point that are surely open. */
typedef struct surroundings {
    float area;
    float gathered;
    float all;
    float logarithm; /* of all the light, so that sunlight does not swamp the shade */
} surroundings;

typedef struct weighing {
    const pl_lit_cells *lit;
    surroundings *of_points;
    float *weights;
} weighing;

static void survey_points(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const weighing *self = context;
    const pl_lit_cells *lit = self->lit;
    for (uint32_t point = begin; point < end; point++)
        for (uint32_t i = 0; i < pl_group_size(&lit->corners_of_points, point); i++) {
            uint32_t corner = pl_group_members(&lit->corners_of_points, point)[i];
            float area = pl_cell_area(lit->scene, &lit->cells, corner / 3);
            for (uint32_t cell = lit->cells.firsts[corner / 3]; cell < lit->cells.firsts[corner / 3 + 1];
                 cell++) {
                const pl_received *received = &lit->received[cell];
                float shares[3];
                pl_cell_shares(&lit->cells, cell, shares);
                float share = pl_may_be_buried(received) ? 0 : area * shares[corner % 3];
                surroundings *sum = &self->of_points[point];
                sum->area += share;
                sum->gathered += share * rgba_brightness(received->gathered.flat);
                sum->all += share * pl_received_brightness(received);
                sum->logarithm += share * logf(pl_max(pl_received_brightness(received), 0) + lit->dark);
            }
        }
}

/* The mean gathered brightness of the open cells beside one, in its own triangle. */
static float gathered_beside(const pl_lit_cells *lit, uint32_t triangle, uint32_t cell)
{
    uint32_t beside[PL_MOST_BESIDE];
    uint32_t count = pl_cells_beside(&lit->cells, triangle, cell, beside);
    float sum = 0;
    float open = 0;
    for (uint32_t i = 0; i < count; i++)
        if (beside[i] == cell || !pl_may_be_buried(&lit->received[beside[i]])) {
            sum += rgba_brightness(lit->received[beside[i]].gathered.flat);
            open++;
        }
    return pl_max(sum / open, 0);
}

static float weight_of(const weighing *self, uint32_t triangle, uint32_t cell)
{
    const pl_lit_cells *lit = self->lit;
    const pl_received *received = &lit->received[cell];
    float shares[3];
    pl_cell_shares(&lit->cells, cell, shares);
    surroundings around = {0};
    for (uint32_t k = 0; k < 3; k++) {
        surroundings own = self->of_points[lit->points[3 * triangle + k]];
        around.area += shares[k] * own.area;
        around.gathered += shares[k] * own.gathered;
        around.all += shares[k] * own.all;
        around.logarithm += shares[k] * own.logarithm;
    }
    if (!(around.area > 0))
        return -BURIED_WEIGHT;
    float mean = pl_max(around.all / around.area, 0);
    if (pl_is_buried(received, expf(around.logarithm / around.area)))
        return -BURIED_WEIGHT * lit->mean / (lit->mean + mean);
    float own = gathered_beside(lit, triangle, cell);
    float gathered = pl_clamp(around.gathered / around.area, own / NOISE, own * NOISE);
    float direct = rgba_brightness(received->direct.flat) + received->sunlight;
    return lit->mean / (lit->dark + pl_max(gathered + direct, LEAST_SHARE * mean));
}

static void weigh_triangles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const weighing *self = context;
    const uint32_t *firsts = self->lit->cells.firsts;
    for (uint32_t triangle = begin; triangle < end; triangle++)
        for (uint32_t cell = firsts[triangle]; cell < firsts[triangle + 1]; cell++)
            self->weights[cell] = weight_of(self, triangle, cell);
}

bool pl_weigh_cells(pl_job *job, const pl_lit_cells *lit, float *weights)
{
    pl_arena arena = {0};
    weighing self = {lit, PL_NEW(job, &arena, surroundings, lit->corners_of_points.count), weights};
    pl_parallel_for(job, lit->corners_of_points.count, GRAIN, survey_points, &self);
    pl_parallel_for(job, lit->cells.cut.count, GRAIN, weigh_triangles, &self);
    pl_arena_free(&arena);
    return pl_running(job);
}
