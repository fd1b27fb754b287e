#include "image/gutters.h"

#include "base/parallel.h"
#include "base/polygon.h"

enum { RINGS = 4 };

/* Two texels around one pixel are on one chart if their normals agree so well, within so many widths. */
#define SAME_FACE 0.9f
#define SAME_PLACE 4.0f

typedef struct filling {
    const pl_texels *texels; /* NULL after the first ring, which alone lies beside them */
    pl_image image;
    uint8_t *rings[2]; /* 1 where a pixel has a value, with a border of 0: before and after this ring */
} filling;

static uint8_t *row_of(const filling *self, uint32_t which, uint32_t y)
{
    return self->rings[which] + (size_t)(y + 1) * (self->image.width + 2) + 1;
}

static void note_values(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filling *self = context;
    for (uint32_t y = begin; y < end; y++)
        for (uint32_t x = 0; x < self->image.width; x++)
            row_of(self, 0, y)[x] = self->texels->at_pixel[y * self->image.width + x] != PL_NONE;
}

bool pl_texel_reaches(const pl_texels *texels, const pl_texel *texel, uint32_t x, uint32_t y)
{
    for (uint32_t i = 0; i < texel->triangles.count; i++) {
        const vec2 *uvs = texels->atlas.uvs[texels->triangles[texel->triangles.first + i]];
        /* The two by two pixels from which it is read become the unit cell. */
        vec3 corners[3];
        for (uint32_t k = 0; k < 3; k++)
            corners[k] =
                (vec3){0.5f * (uvs[k].x - (float)x + 0.5f), 0.5f * (uvs[k].y - (float)y + 0.5f), 0.5f};
        vec3 centre;
        pl_polygon piece = pl_triangle_in_cell(corners, (pl_cell){0});
        if (pl_polygon_area(&piece, &centre) > 0)
            return true;
    }
    return false;
}

/* Charts are packed so tightly that one's gutter touches another's texels. Of `around`, a bit for each of
 * three by three pixels that is a texel, this keeps those of the chart that reads the middle one. */
static uint32_t owners(const pl_texels *texels, uint32_t x, uint32_t y, uint32_t around)
{
    const pl_texel *beside[9] = {0};
    const pl_texel *first = NULL;
    bool is_one_chart = true;
    for (uint32_t i = 0; i < 9; i++) {
        if (!(around >> i & 1))
            continue;
        beside[i] = &texels->texels[texels->at_pixel[(y + i / 3 - 1) * texels->width + x + i % 3 - 1]];
        first = first ? first : beside[i];
        is_one_chart = is_one_chart && v3_dot(beside[i]->normal, first->normal) > SAME_FACE &&
                       v3_length(v3_sub(beside[i]->position, first->position)) < SAME_PLACE * first->width;
    }
    uint32_t reaching = 0;
    for (uint32_t i = 0; i < 9 && !is_one_chart; i++)
        reaching |= (uint32_t)(beside[i] && pl_texel_reaches(texels, beside[i], x, y)) << i;
    return reaching ? reaching : around;
}

static void average(rgba *pixel, ptrdiff_t width, uint32_t around)
{
    rgba sum = {0};
    float total = 0;
    for (ptrdiff_t i = 0; i < 9; i++)
        if (around >> i & 1) {
            float weight = i % 2 ? 1 : 0.25f; /* less for the corners */
            sum = rgba_step(sum, pixel[(i / 3 - 1) * width + i % 3 - 1], weight);
            total += weight;
        }
    *pixel = rgba_scale(sum, 1 / total);
}

/* False if no pixel around it has a value. */
static bool fill_pixel(const filling *self, uint32_t x, uint32_t y)
{
    ptrdiff_t width = self->image.width;
    const uint8_t *has_value = row_of(self, 0, y) + x;
    uint32_t around = 0;
    for (ptrdiff_t i = 0; i < 9; i++)
        around |= (uint32_t)has_value[(i / 3 - 1) * (width + 2) + i % 3 - 1] << i;
    if (!around)
        return false;
    if (self->texels)
        around = owners(self->texels, x, y, around);
    for (uint32_t map = 0; map < PL_MAPS; map++)
        if (self->image.maps[map])
            average(self->image.maps[map] + y * width + x, width, around);
    return true;
}

static void add_ring(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filling *self = context;
    for (uint32_t y = begin; y < end; y++)
        for (uint32_t x = 0; x < self->image.width; x++)
            row_of(self, 1, y)[x] = row_of(self, 0, y)[x] || fill_pixel(self, x, y);
}

bool pl_fill_gutters(pl_job *job, const pl_texels *texels, pl_image image)
{
    pl_arena arena = {0};
    size_t size = (size_t)(image.width + 2) * (image.height + 2);
    filling self = {texels, image, {PL_NEW(job, &arena, uint8_t, size), PL_NEW(job, &arena, uint8_t, size)}};
    pl_parallel_for(job, image.height, 32, note_values, &self);
    for (uint32_t ring = 0; ring < RINGS; ring++) {
        pl_parallel_for(job, image.height, 32, add_ring, &self);
        self = (filling){NULL, image, {self.rings[1], self.rings[0]}};
    }
    pl_arena_free(&arena);
    return pl_running(job);
}
