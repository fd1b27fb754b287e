#include "image/gutters.h"

#include "base/memory.h"
#include "base/parallel.h"

enum { RINGS = 4 };

typedef struct filling {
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
    for (uint32_t y = begin; y < end; y++) {
        rgba *pixels = self->image.pixels + (size_t)y * self->image.width;
        for (uint32_t x = 0; x < self->image.width; x++) {
            row_of(self, 0, y)[x] = pixels[x].a > 0;
            pixels[x].a = 1;
        }
    }
}

static void add_ring(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filling *self = context;
    ptrdiff_t width = self->image.width;
    for (uint32_t y = begin; y < end; y++)
        for (uint32_t x = 0; x < width; x++) {
            const uint8_t *has_value = row_of(self, 0, y) + x;
            rgba *pixel = self->image.pixels + y * width + x;
            rgba sum = {0};
            for (ptrdiff_t j = -1; j <= 1 && !*has_value; j++)
                for (ptrdiff_t i = -1; i <= 1; i++)
                    if (has_value[j * (width + 2) + i])
                        sum = rgba_step(sum, pixel[j * width + i], i && j ? 0.25f : 1);
            if (sum.a > 0)
                *pixel = (rgba){.r = sum.r / sum.a, .g = sum.g / sum.a, .b = sum.b / sum.a, .a = 1};
            row_of(self, 1, y)[x] = *has_value || sum.a > 0;
        }
}

bool pl_fill_gutters(pl_job *job, pl_image image)
{
    pl_arena arena = {0};
    size_t size = (size_t)(image.width + 2) * (image.height + 2);
    filling self = {image, {PL_NEW(job, &arena, uint8_t, size), PL_NEW(job, &arena, uint8_t, size)}};
    pl_parallel_for(job, image.height, 32, note_values, &self);
    for (uint32_t ring = 0; ring < RINGS; ring++) {
        pl_parallel_for(job, image.height, 32, add_ring, &self);
        self = (filling){image, {self.rings[1], self.rings[0]}};
    }
    pl_arena_free(&arena);
    return pl_running(job);
}
