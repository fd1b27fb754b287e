#include "image/encodings.h"

#include "base/parallel.h"
#include "image/encode_bc6h.h"
#include "image/image.h"

#include <string.h>

/* Konami's form stores colours up to this as they are, with an alpha of 1. */
#define KONAMI_KNEE 0.25f

typedef struct encoder {
    const pl_encode_def *def;
    uint8_t *encoded;
} encoder;

static float brightest(rgba colour)
{
    return pl_max(colour.r, pl_max(colour.g, colour.b));
}

/* Counts rows from the top, and repeats the last row and column. */
static rgba pixel_in_range(const pl_encode_def *def, uint32_t x, uint32_t y)
{
    size_t row = def->height - 1 - pl_min_u32(y, def->height - 1);
    rgba pixel;
    memcpy(&pixel, def->pixels + 4 * (row * def->width + pl_min_u32(x, def->width - 1)), sizeof pixel);
    pixel = rgba_clamp(pixel, 0, PL_BRIGHTEST);
    rgba scaled = rgba_scale(pixel, def->range / pl_max(brightest(pixel), def->range));
    scaled.a = pixel.a;
    return scaled;
}

/* Alpha is rounded first, and to the side that leaves RGB room: RGB then makes up for its error. */
static void encode_pixel(const pl_encode_def *def, rgba pixel, uint8_t bytes[4])
{
    float alpha = 255 * pixel.a;
    float white = def->range;
    if (def->encoding == PL_RGBM) {
        alpha = pl_clamp(ceilf(255 * brightest(pixel) / def->range), 1, 255);
        white = def->range * alpha / 255;
    } else if (def->encoding == PL_KONAMI) {
        alpha = pl_max(floorf(255 * KONAMI_KNEE / pl_max(brightest(pixel), KONAMI_KNEE)), 1);
        white = KONAMI_KNEE * 255 / alpha;
    }
    rgba levels = rgba_scale(pixel, 255 / white);
    levels.a = alpha;
    levels = rgba_clamp(rgba_add(levels, rgba_grey(0.5f)), 0, 255);
    bytes[0] = (uint8_t)levels.r;
    bytes[1] = (uint8_t)levels.g;
    bytes[2] = (uint8_t)levels.b;
    bytes[3] = (uint8_t)levels.a;
}

static void encode_rows(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const encoder *self = context;
    const pl_encode_def *def = self->def;
    for (uint32_t y = begin; y < end; y++)
        for (uint32_t x = 0; x < def->width; x++)
            encode_pixel(def, pixel_in_range(def, x, y), self->encoded + 4 * ((size_t)y * def->width + x));
}

static uint32_t blocks_in(uint32_t texels)
{
    return (texels + 3) / 4;
}

static void encode_blocks(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const encoder *self = context;
    uint32_t across = blocks_in(self->def->width);
    for (uint32_t block = begin; block < end; block++) {
        rgba texels[16];
        for (uint32_t i = 0; i < 16; i++)
            texels[i] = pixel_in_range(self->def, 4 * (block % across) + i % 4, 4 * (block / across) + i / 4);
        pl_encode_bc6h_block(texels, self->def->dark, self->encoded + 16 * (size_t)block);
    }
}

size_t pl_encoded_size(const pl_encode_def *def)
{
    if (def->encoding == PL_BC6H)
        return (size_t)16 * blocks_in(def->width) * blocks_in(def->height);
    return (size_t)4 * def->width * def->height;
}

bool pl_encode(pl_job *job, const pl_encode_def *def, uint8_t *encoded)
{
    if ((unsigned)def->encoding >= PL_ENCODING_COUNT || !(def->range > 0 && def->dark > 0))
        return pl_fail(job, PL_BAD_INPUT, "an encoding is unknown, or its range is not above 0");
    encoder self = {def, encoded};
    if (def->encoding == PL_BC6H)
        return pl_parallel_for(job, blocks_in(def->width) * blocks_in(def->height), 512, encode_blocks,
                               &self);
    return pl_parallel_for(job, def->height, 16, encode_rows, &self);
}
