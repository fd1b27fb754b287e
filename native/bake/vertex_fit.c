/* Accelerated projected gradients (Beck and Teboulle 2009), with each unknown's step scaled by the sum of
 * its row's magnitudes, which bounds the matrix from above. The start is the lumped solution: a weighted
 * mean of the samples around. The sweeps are counted, so away from the bounds the result is linear. */
#include "bake/vertex_fit.h"

#include "base/parallel.h"

enum { SWEEPS = 32, GRAIN = 2048 };

/* What one corner ties its unknown to. */
typedef struct tie {
    uint32_t others[2];
    float weights[2];
} tie;

typedef struct row {
    float diagonal, step;
} row;

typedef struct fitting {
    const pl_fit_def *def;
    tie *ties; /* in the order of `corners_of` */
    row *rows;
    rgba *values;
    rgba *ahead, *next_ahead; /* the values, carried on by their momentum */
    float momentum;
} fitting;

PL_INLINE rgba bounded(rgba value, const pl_unknown *unknown)
{
    return rgba_min(rgba_max(value, unknown->low), unknown->high);
}

static void start(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const fitting *self = context;
    const pl_fit_def *def = self->def;
    for (uint32_t i = begin; i < end; i++) {
        float diagonal = 0;
        float others = 0;
        float magnitudes = 0;
        for (uint32_t at = def->corners_of.starts[i]; at < def->corners_of.starts[i + 1]; at++) {
            uint32_t corner = def->corners_of.members[at];
            uint32_t k = corner % 3;
            const pl_element *element = &def->elements[corner / 3];
            const uint32_t *triangle = def->corners + corner - k;
            tie own = {{triangle[(k + 1) % 3], triangle[(k + 2) % 3]},
                       {element->edges[k], element->edges[(k + 2) % 3]}};
            self->ties[at] = own;
            diagonal += element->corners[k];
            others += own.weights[0] + own.weights[1];
            magnitudes += fabsf(own.weights[0]) + fabsf(own.weights[1]);
        }
        bool is_known = diagonal > 1e-30f;
        self->rows[i] = (row){diagonal, is_known ? 1 / (diagonal + magnitudes) : 0};
        /* Smoothing cancels in a row's sum, which rounding may then leave near zero. */
        float mass = pl_max(diagonal + others, 1e-6f * diagonal);
        for (size_t c = (size_t)i * def->colours; c < (size_t)(i + 1) * def->colours; c++)
            self->ahead[c] = self->values[c] =
                bounded(rgba_scale(def->unknowns[c].sum, is_known ? 1 / mass : 0), &def->unknowns[c]);
    }
}

PL_INLINE void step(const fitting *self, uint32_t index, size_t colours)
{
    const pl_fit_def *def = self->def;
    size_t first = index * colours;
    rgba residuals[PL_MOST_FITTED];
    for (size_t c = 0; c < colours; c++)
        residuals[c] =
            rgba_step(def->unknowns[first + c].sum, self->ahead[first + c], -self->rows[index].diagonal);
    for (uint32_t at = def->corners_of.starts[index]; at < def->corners_of.starts[index + 1]; at++)
        for (uint32_t k = 0; k < 2; k++)
            for (size_t c = 0; c < colours; c++)
                residuals[c] = rgba_step(residuals[c], self->ahead[self->ties[at].others[k] * colours + c],
                                         -self->ties[at].weights[k]);
    for (size_t c = 0; c < colours; c++) {
        rgba value = bounded(rgba_step(self->ahead[first + c], residuals[c], self->rows[index].step),
                             &def->unknowns[first + c]);
        self->next_ahead[first + c] =
            rgba_step(value, rgba_sub(value, self->values[first + c]), self->momentum);
        self->values[first + c] = value;
    }
}

static void sweep(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const fitting *self = context;
    for (uint32_t i = begin; i < end; i++)
        if (self->def->colours == 1)
            step(self, i, 1);
        else
            step(self, i, PL_MOST_FITTED);
}

bool pl_fit(pl_job *job, const pl_fit_def *def, rgba *values)
{
    pl_arena arena = {0};
    uint32_t count = def->corners_of.count;
    fitting self = {def,
                    PL_NEW(job, &arena, tie, def->corners_of.starts[count]),
                    PL_NEW(job, &arena, row, count),
                    values,
                    PL_NEW(job, &arena, rgba, (size_t)count * def->colours),
                    PL_NEW(job, &arena, rgba, (size_t)count * def->colours),
                    0};
    pl_parallel_for(job, count, GRAIN, start, &self);
    for (uint32_t i = 0; i < SWEEPS; i++) {
        self.momentum = (float)i / (float)(i + 3);
        pl_parallel_for(job, count, GRAIN, sweep, &self);
        rgba *spare = self.ahead;
        self.ahead = self.next_ahead;
        self.next_ahead = spare;
    }
    pl_arena_free(&arena);
    return pl_running(job);
}
