/* Direct and gathered light are fitted apart, so that shadows stay sharp while noise is smoothed. The flat
 * light is fitted to points and the basis to rows, so a seam in the UVs shows in neither. */
#include "bake/vertices.h"

#include "bake/vertex_fit.h"
#include "bake/vertex_weights.h"
#include "base/parallel.h"
#include "image/image.h"

enum { GRAIN = 2048 };

/* Light counts as dark below these shares of the scene's dim brightness, and of the cells' mean. */
#define DARK 0.1f
#define BLACK 1e-4f

/* A value has at least this share of the least that the cells around it have. It passes their most by at most
 * this share of their least, and only as far as they differ: so it follows a slope to the rim of a face, but
 * the edge of a shadow draws no black or glowing rim. */
#define UNDERSHOOT 0.25f
#define OVERSHOOT 0.1f

/* Each edge pulls its ends together, as a share of its triangle's weight. The least pull settles what
 * the cells leave open. Gathered light is noisy, and so edges up to about so many cell widths pull more. */
#define LEAST_PULL 0.01f
#define GATHERED_PULL 3.0f
#define PULL_REACH 0.9f
/* Normals that differ by this count as that reach apart. */
#define PULL_TURN 0.16f

/* Against a texel's: the effort that the cells of one point share, what a cell of full width gets on top,
 * and the least and the most that one gets. */
#define EFFORT_OF_POINT 0.7f
#define EFFORT_OF_CELL 1.5f
#define LEAST_EFFORT 0.15f
#define MOST_EFFORT 3.0f

typedef enum kind { GATHERED, DIRECT, KINDS } kind;

typedef struct baking {
    pl_job *job;
    const pl_vertices_def *def;
    pl_scratch scratch;
    pl_lit_cells lit;
    pl_groups corners_of_rows;
    float *open_weights; /* for each point, the largest of the cells around it */
    pl_element *elements;
    pl_unknown *unknowns;
    rgba *flat[KINDS];  /* for each point. Alpha is the openness, and the sun's visibility. */
    rgba *basis[KINDS]; /* three for each row */
    kind kind;          /* that is being fitted */
    pl_fit_def fit;
} baking;

/* Cells get more rays where they cover much, and where a point has few to average over, as on a leaf. */
static void share_out_effort(const baking *self)
{
    const pl_lit_cells *lit = &self->lit;
    const pl_cells *cells = &lit->cells;
    for (uint32_t t = 0; t < cells->cut.count; t++) {
        float points = 0;
        for (uint32_t k = 0; k < 3; k++)
            points += 1 / (float)pl_group_size(&lit->corners_of_points, lit->points[3 * t + k]);
        for (uint32_t cell = cells->firsts[t]; cell < cells->firsts[t + 1]; cell++) {
            pl_sample *sample = &cells->samples[cell];
            float effort = EFFORT_OF_POINT * points / (float)(cells->firsts[t + 1] - cells->firsts[t]) +
                           EFFORT_OF_CELL * pl_square(sample->width / self->def->cell_width);
            sample->effort = pl_clamp(effort, LEAST_EFFORT, MOST_EFFORT);
        }
    }
}

static void find_open_weights(const baking *self)
{
    const pl_cells *cells = &self->lit.cells;
    for (uint32_t cell = 0; cell < cells->count; cell++)
        for (uint32_t k = 0; k < 3; k++) {
            float *largest = &self->open_weights[self->lit.points[3 * cells->owners[cell] + k]];
            *largest = pl_max(self->def->weights[cell], *largest);
        }
}

/* A triangle with buried cells is held as firmly as the open surface beside it, whose light it carries on. */
static void add_pulls(const baking *self, uint32_t t, float weight, bool has_buried_cells,
                      pl_element *element)
{
    const pl_scene *scene = self->lit.scene;
    uint32_t triangle = self->def->cut.triangles[t];
    const pl_surface *surface = &scene->surfaces[triangle];
    for (uint32_t k = 0; k < 3 && has_buried_cells; k++)
        weight = pl_max(weight, surface->area * self->open_weights[self->lit.points[3 * t + k]]);
    float divisions = (float)pl_max_u32(self->def->cut.divisions[t], 1);
    for (uint32_t k = 0; k < 3; k++) {
        uint32_t next = (k + 1) % 3;
        float length = v3_length(v3_sub(scene->corners[triangle][next], scene->corners[triangle][k]));
        float turn = v3_length(v3_sub(surface->normals[next], surface->normals[k]));
        float apart = pl_square(length / (PULL_REACH * self->def->cell_width)) + pl_square(turn / PULL_TURN);
        float most = self->kind == GATHERED ? GATHERED_PULL : 0;
        float pull = weight * (LEAST_PULL / divisions + most / (1 + apart)) / pl_square(divisions);
        element->corners[k] += pull;
        element->corners[next] += pull;
        element->edges[k] -= pull;
    }
}

static void find_elements(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const baking *self = context;
    const pl_cells *cells = &self->lit.cells;
    for (uint32_t t = begin; t < end; t++) {
        pl_element element = {0};
        float area = pl_cell_area(self->lit.scene, cells, t);
        float total = 0;
        bool has_buried_cells = false;
        for (uint32_t cell = cells->firsts[t]; cell < cells->firsts[t + 1]; cell++) {
            float shares[3];
            pl_cell_shares(cells, cell, shares);
            float weight = area * fabsf(self->def->weights[cell]);
            for (uint32_t k = 0; k < 3; k++) {
                element.corners[k] += weight * shares[k] * shares[k];
                element.edges[k] += weight * shares[k] * shares[(k + 1) % 3];
            }
            total += weight;
            has_buried_cells = has_buried_cells || self->def->weights[cell] < 0;
        }
        if (area > 0)
            add_pulls(self, t, total, has_buried_cells, &element);
        self->elements[t] = element;
    }
}

static rgba colour_of(const baking *self, uint32_t cell, uint32_t colour)
{
    const pl_received *received = &self->lit.received[cell];
    const pl_shade *shade = self->kind == GATHERED ? &received->gathered : &received->direct;
    if (self->fit.colours == PL_BASIS)
        return shade->basis[colour];
    rgba flat = shade->flat;
    flat.a = self->kind == GATHERED ? received->openness.r : received->sun_visibility.r;
    return flat;
}

static pl_unknown sum_cells(const baking *self, uint32_t index, uint32_t colour)
{
    const pl_cells *cells = &self->lit.cells;
    rgba sum = {0};
    rgba least = rgba_grey(INFINITY);
    rgba most = {0};
    bool is_open = false;
    for (uint32_t i = 0; i < pl_group_size(&self->fit.corners_of, index); i++) {
        uint32_t corner = pl_group_members(&self->fit.corners_of, index)[i];
        float area = pl_cell_area(self->lit.scene, cells, corner / 3);
        for (uint32_t cell = cells->firsts[corner / 3]; cell < cells->firsts[corner / 3 + 1]; cell++) {
            float shares[3];
            pl_cell_shares(cells, cell, shares);
            float weight = self->def->weights[cell];
            rgba value = colour_of(self, cell, colour);
            sum = rgba_step(sum, value, area * fabsf(weight) * shares[corner % 3]);
            most = rgba_max(value, most);
            least = weight > 0 ? rgba_min(value, least) : least;
            is_open = is_open || weight > 0;
        }
    }
    /* A buried vertex takes its light from its neighbours, which its own cells know nothing of. */
    if (!is_open)
        return (pl_unknown){sum, rgba_grey(0), rgba_grey(PL_BRIGHTEST)};
    least = rgba_clamp(least, 0, PL_BRIGHTEST);
    rgba beyond = rgba_min(rgba_scale(least, OVERSHOOT), rgba_sub(most, least));
    return (pl_unknown){sum, rgba_scale(least, UNDERSHOOT), rgba_add(most, beyond)};
}

static void find_unknowns(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const baking *self = context;
    for (uint32_t i = begin; i < end; i++)
        for (uint32_t colour = 0; colour < self->fit.colours; colour++)
            self->unknowns[(size_t)i * self->fit.colours + colour] = sum_cells(self, i, colour);
}

static void fit_to(baking *self, const uint32_t *corners, pl_groups corners_of, uint32_t colours,
                   rgba *values)
{
    self->fit = (pl_fit_def){corners, corners_of, self->elements, colours, self->unknowns};
    if (pl_parallel_for(self->job, corners_of.count, GRAIN, find_unknowns, self))
        pl_fit(self->job, &self->fit, values);
}

static bool fit_light(baking *self)
{
    const pl_vertices_def *def = self->def;
    uint32_t point_count = self->lit.corners_of_points.count;
    size_t values = PL_BASIS * (size_t)self->corners_of_rows.count;
    self->open_weights = PL_TAKE(&self->scratch, float, point_count);
    self->elements = PL_TAKE(&self->scratch, pl_element, def->cut.count);
    self->unknowns = PL_TAKE(&self->scratch, pl_unknown, values + point_count);
    if (pl_running(self->job))
        find_open_weights(self);
    for (self->kind = GATHERED; self->kind < KINDS; self->kind++) {
        self->flat[self->kind] = PL_TAKE(&self->scratch, rgba, point_count);
        self->basis[self->kind] = PL_TAKE(&self->scratch, rgba, values);
        pl_parallel_for(self->job, def->cut.count, GRAIN, find_elements, self);
        fit_to(self, def->points, self->lit.corners_of_points, 1, self->flat[self->kind]);
        fit_to(self, def->rows, self->corners_of_rows, PL_BASIS, self->basis[self->kind]);
    }
    return pl_running(self->job);
}

static void write_rows(const baking *self, const pl_wish *wish, pl_vertex_rows out)
{
    for (uint32_t row = 0; row < out.count; row++) {
        if (!pl_group_size(&self->corners_of_rows, row))
            continue;
        uint32_t point = self->def->points[*pl_group_members(&self->corners_of_rows, row)];
        pl_shade shades[KINDS];
        for (kind k = GATHERED; k < KINDS; k++) {
            shades[k].flat = self->flat[k][point];
            memcpy(shades[k].basis, self->basis[k] + (size_t)PL_BASIS * row, sizeof shades[k].basis);
        }
        pl_shade sum = pl_finish_shade(wish, &shades[GATHERED], &shades[DIRECT], shades[GATHERED].flat.a);
        pl_set_vertex_row(out, wish, row, sum.basis, shades[DIRECT].flat.a);
    }
}

/* Only a triangle with several cells can show light that its corners miss. Noise is no misfit. */
static void measure_misfits(const baking *self)
{
    const pl_lit_cells *lit = &self->lit;
    memset(self->def->misfits, 0, self->def->cut.count * sizeof *self->def->misfits);
    for (uint32_t cell = 0; cell < lit->cells.count; cell++) {
        uint32_t t = lit->cells.owners[cell];
        const pl_received *received = &lit->received[cell];
        float shares[3];
        pl_cell_shares(&lit->cells, cell, shares);
        float shown = 0;
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t point = lit->points[3 * t + k];
            shown +=
                shares[k] * rgba_brightness(rgba_add(self->flat[GATHERED][point], self->flat[DIRECT][point]));
            shown += shares[k] * self->flat[DIRECT][point].a * received->sunlight /
                     pl_max(received->sun_visibility.r, 1e-6f);
        }
        float found = pl_received_brightness(received);
        float noise = fabsf(received->gathered.flat.a) + fabsf(received->direct.flat.a);
        float error = pl_max(fabsf(shown - found) - 2 * noise, 0) / (pl_max(shown, found) + lit->dark);
        float area = self->def->weights[cell] > 0 ? pl_cell_area(lit->scene, &lit->cells, t) : 0;
        self->def->misfits[t].area += area;
        self->def->misfits[t].error += self->def->cut.divisions[t] > 1 ? area * error : 0;
    }
}

static bool prepare(baking *self, uint32_t row_count)
{
    pl_job *job = self->job;
    const pl_vertices_def *def = self->def;
    pl_lit_cells *lit = &self->lit;
    if (!pl_cells_create(job, &self->scratch.overflow, lit->scene, def->cut, &lit->cells))
        return false;
    if (def->weight_count != lit->cells.count || def->cut.count > PL_MAX_TRIANGLES || !(def->cell_width > 0))
        return pl_fail(job, PL_BAD_INPUT, "each of %u cells needs a weight and a width", lit->cells.count);
    uint32_t point_count = 0;
    for (uint32_t corner = 0; corner < 3 * def->cut.count; corner++) {
        if (pl_max_u32(def->points[corner], def->rows[corner]) >= row_count)
            return pl_fail(job, PL_BAD_INPUT, "triangle %u uses a missing point or row", corner / 3);
        point_count = pl_max_u32(point_count, def->points[corner] + 1);
    }
    lit->corners_of_points = pl_group(&self->scratch, def->points, 3 * def->cut.count, point_count);
    self->corners_of_rows = pl_group(&self->scratch, def->rows, 3 * def->cut.count, row_count);
    lit->received = PL_TAKE(&self->scratch, pl_received, lit->cells.count);
    if (pl_running(job))
        share_out_effort(self);
    return pl_running(job);
}

static bool weigh(baking *self, const pl_solver *solver)
{
    pl_lit_cells *lit = &self->lit;
    double sum = 0;
    for (uint32_t cell = 0; cell < lit->cells.count; cell++)
        sum += pl_received_brightness(&lit->received[cell]);
    lit->mean = pl_max((float)(sum / lit->cells.count), 1e-20f);
    lit->dark = pl_max(DARK * solver->patch_light.dim_brightness, BLACK * lit->mean);
    return pl_weigh_cells(self->job, lit, self->def->weights);
}

bool pl_bake_vertices(pl_job *job, const pl_solver *solver, const pl_wish *wish, const pl_vertices_def *def,
                      pl_vertex_rows out, uint64_t *rays)
{
    pl_wish with_basis = *wish;
    with_basis.flags |= PL_WISH_BASIS;
    baking self = {job, def, {.job = job}, .lit = {&solver->scene, .points = def->points}};
    if (prepare(&self, out.count)) {
        pl_samples samples = pl_samples_of_cells(&self.lit.cells);
        if (pl_light_samples(job, solver, &with_basis, &samples, self.lit.received, rays) &&
            (!def->reweighs || weigh(&self, solver)) && fit_light(&self)) {
            write_rows(&self, &with_basis, out);
            if (def->reweighs)
                measure_misfits(&self);
        }
    }
    pl_scratch_end(&self.scratch);
    return pl_running(job);
}
