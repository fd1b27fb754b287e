/* A copy is lit in layers of equal area along its own Z, so that roots in the ground can be left out. */
#include "bake/scatter.h"

#include "base/parallel.h"

enum { LAYERS = 2, PLACES = LAYERS * PL_SPOTS, GRAIN = 256 };

/* Odd, so that stepping by it visits each place of a layer, and any few of them lie far apart. */
enum { SCRAMBLE = 5 };

/* Of a layer, against a texel's. */
#define EFFORT 0.5f

typedef struct scatter {
    const pl_scene *scene;
    const uint32_t *copies;
    pl_place (*places)[PLACES]; /* of each copy, from the bottom up */
    pl_sample *samples;
} scatter;

static float height_of(const pl_scene *scene, pl_place place)
{
    return v3_dot(pl_interpolate(scene->corners[place.triangle], place.weights),
                  scene->copies[scene->surfaces[place.triangle].copy].axes[2]);
}

/* Returns the copy's area. */
static float spread_by_area(const pl_scene *scene, uint32_t copy, pl_place places[PLACES])
{
    uint32_t triangle = scene->first_triangles[copy];
    uint32_t last = triangle;
    double area = 0;
    for (uint32_t t = triangle; t < scene->first_triangles[copy + 1]; t++) {
        area += scene->surfaces[t].area;
        last = scene->surfaces[t].area > 0 ? t : last;
    }
    uint32_t seed = pl_hash(copy);
    double passed = scene->surfaces[triangle].area;
    for (uint32_t i = 0; i < PLACES; i++) {
        while (triangle < last && passed <= area * (i + pl_unit_float(seed)) / PLACES)
            passed += scene->surfaces[++triangle].area;
        places[i] = (pl_place){triangle, pl_fold_into_triangle(pl_even2(seed, i))};
    }
    return (float)area;
}

static void place_copies(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const scatter *self = context;
    for (uint32_t c = begin; c < end; c++) {
        pl_place found[PLACES];
        float heights[PLACES];
        float area = spread_by_area(self->scene, self->copies[c], found);
        for (uint32_t i = 0; i < PLACES; i++)
            heights[i] = pl_clamp(height_of(self->scene, found[i]), -1e30f, 1e30f);
        for (uint32_t i = 0; i < PLACES; i++) {
            uint32_t rank = 0;
            for (uint32_t k = 0; k < PLACES; k++)
                rank += heights[k] < heights[i] || (heights[k] == heights[i] && k < i);
            self->places[c][rank] = found[i];
        }
        /* Its faces look all ways, so only their places decide which copies share a tile. */
        for (uint32_t layer = 0; layer < LAYERS; layer++)
            self->samples[LAYERS * c + layer] =
                (pl_sample){self->places[c][layer * PL_SPOTS + PL_SPOTS / 2], 0, area > 0 ? EFFORT : 0};
    }
}

static void spread(const void *context, uint32_t sample, uint32_t count, pl_place *places)
{
    const scatter *self = context;
    const pl_place *layer = self->places[sample / LAYERS] + (size_t)PL_SPOTS * (sample % LAYERS);
    for (uint32_t i = 0; i < count; i++)
        places[i] = layer[(pl_hash(sample) + SCRAMBLE * i) % PL_SPOTS];
}

static void write_row(const pl_wish *wish, const pl_received layers[LAYERS], pl_vertex_rows out, uint32_t row)
{
    float brightest = 0;
    for (uint32_t i = 0; i < LAYERS; i++)
        brightest = pl_max(pl_received_brightness(&layers[i]), brightest);
    pl_received sum = {0};
    float total = 0;
    for (const pl_received *layer = layers; layer < layers + LAYERS; layer++) {
        float weight = pl_is_buried(layer, brightest) ? 1e-5f : 1;
        sum.gathered.flat = rgba_step(sum.gathered.flat, layer->gathered.flat, weight);
        sum.direct.flat = rgba_step(sum.direct.flat, layer->direct.flat, weight);
        sum.openness.r += weight * layer->openness.r;
        sum.sun_visibility.r += weight * layer->sun_visibility.r;
        total += weight;
    }
    sum.gathered.flat = rgba_scale(sum.gathered.flat, 1 / total);
    sum.direct.flat = rgba_scale(sum.direct.flat, 1 / total);
    rgba flat = pl_finish_shade(wish, &sum.gathered, &sum.direct, sum.openness.r / total).flat;
    pl_set_vertex_row(out, wish, row, (rgba[]){flat, flat, flat}, sum.sun_visibility.r / total);
}

bool pl_bake_scatter(pl_job *job, const pl_solver *solver, const pl_wish *wish, const uint32_t *copies,
                     pl_vertex_rows out, uint64_t *rays)
{
    const pl_scene *scene = &solver->scene;
    for (uint32_t c = 0; c < out.count; c++)
        if (copies[c] >= scene->copy_count || c >= PL_MAX_TRIANGLES ||
            scene->first_triangles[copies[c]] == scene->first_triangles[copies[c] + 1])
            return pl_fail(job, PL_BAD_INPUT, "there is no copy %u with triangles", copies[c]);
    pl_wish flat = *wish;
    flat.flags &= ~(uint32_t)PL_WISH_BASIS;
    pl_arena arena = {0};
    uint32_t count = LAYERS * out.count;
    scatter self = {scene, copies, pl_allocate(job, &arena, out.count, sizeof *self.places),
                    PL_NEW(job, &arena, pl_sample, count)};
    pl_received *received = PL_NEW(job, &arena, pl_received, count);
    if (pl_parallel_for(job, out.count, GRAIN, place_copies, &self) &&
        pl_light_samples(job, solver, &flat, &(pl_samples){self.samples, count, spread, &self}, received,
                         rays))
        for (uint32_t c = 0; c < out.count; c++)
            write_row(&flat, received + (size_t)LAYERS * c, out, c);
    pl_arena_free(&arena);
    return pl_running(job);
}
