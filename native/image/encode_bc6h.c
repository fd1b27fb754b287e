/* A block is one line through colour space with 16 stops, or two with 8. The lines run through the bit
 * patterns of halves, which are nearly logarithms, so least squares there keeps relative errors small. */
#include "image/encode_bc6h.h"

#include "image/encode_bc6h_modes.h"

#include <string.h>

/* The decoder interpolates numbers up to 65535, and takes 31/64 of the result as a half. */
#define UNITS_IN_AN_OCTAVE (1024 * 64 / 31.0f)
/* A block whose texels are off by less than 0.4% needs no second line. */
#define GOOD_ENOUGH (16 * pl_square(0.004f / 0.693f * UNITS_IN_AN_OCTAVE))
#define BLACK_BELOW_DARK 64

enum { TRIED_PARTITIONS = 3 };

typedef struct block {
    rgba points[16];
    rgba weights[16]; /* of the squared error in each channel */
} block;

typedef struct candidate {
    uint32_t regions;
    uint32_t partition;
    uint32_t second; /* the texels of the second region, as bits */
    const bc6h_mode *mode;
    rgba ends[4];
    int32_t fields[12];
    uint8_t indices[16];
    float error;
} candidate;

static float total(rgba x)
{
    return x.r + x.g + x.b;
}

static float to_units(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    float half = value < 0x1p-14f ? value * 0x1p24f : (float)(bits - (112U << 23)) / 8192;
    return pl_min((half + 0.5f) * (64 / 31.0f), 65535);
}

/* Black lies at the far end of a logarithm, so beside anything brighter it is raised a little. */
static void read_block(const rgba texels[16], float dark, block *out)
{
    vec3 floor = {0};
    for (int i = 0; i < 16; i++)
        floor = v3_max(floor, (vec3){texels[i].r, texels[i].g, texels[i].b});
    floor = v3_min(floor, v3_scale((vec3){dark, dark, dark}, 1.0f / BLACK_BELOW_DARK));
    const rgba importance = {.r = 0.3f, .g = 0.5f, .b = 0.2f, .a = 0};
    for (int i = 0; i < 16; i++) {
        vec3 c = v3_max(floor, (vec3){texels[i].r, texels[i].g, texels[i].b});
        out->points[i] = rgba_from((vec3){to_units(c.x), to_units(c.y), to_units(c.z)});
        rgba share = rgba_clamp(rgba_scale(rgba_from(c), 1 / (v3_brightness(c) + dark)), 0.05f, 2);
        out->weights[i] = rgba_mul(importance, rgba_mul(share, share));
    }
}

static uint32_t region_of(const candidate *c, uint32_t texel)
{
    return c->second >> texel & 1;
}

static uint32_t last_index(const candidate *c)
{
    return c->regions == 1 ? 15 : 7;
}

static bool is_anchor(const candidate *c, uint32_t texel)
{
    return texel == 0 || (c->regions == 2 && texel == anchors[c->partition]);
}

static float stop_of(const candidate *c, uint32_t texel)
{
    return (float)stops[c->regions == 2][c->indices[texel] & 15] / 64;
}

/* Gives each texel the nearest stop on its line, and sums the error. */
static void choose_indices(const block *b, candidate *c, bool heed_anchors)
{
    float last = (float)last_index(c);
    c->error = 0;
    for (uint32_t i = 0; i < 16; i++) {
        const rgba *ends = &c->ends[(size_t)2 * region_of(c, i)];
        rgba line = rgba_sub(ends[1], ends[0]);
        rgba offset = rgba_sub(b->points[i], ends[0]);
        rgba weighed = rgba_mul(line, b->weights[i]);
        float along = total(rgba_mul(weighed, offset)) / (total(rgba_mul(weighed, line)) + 1e-6f);
        float most = heed_anchors && is_anchor(c, i) ? last / 2 : last;
        c->indices[i] = (uint8_t)pl_clamp(along * last + 0.5f, 0, most);
        rgba miss = rgba_step(offset, line, -stop_of(c, i));
        c->error += total(rgba_mul(rgba_mul(miss, miss), b->weights[i]));
    }
}

/* Starts a line between two texels that lie far apart. */
static void span_region(const block *b, candidate *c, uint32_t region)
{
    rgba *ends = &c->ends[(size_t)2 * region];
    ends[1] = b->points[region ? anchors[c->partition] : 0];
    for (int end = 0; end < 2; end++) {
        float farthest = -1;
        for (uint32_t i = 0; i < 16; i++) {
            rgba offset = rgba_sub(b->points[i], ends[1 - end]);
            float distance = total(rgba_mul(offset, offset));
            if (region_of(c, i) == region && distance > farthest) {
                farthest = distance;
                ends[end] = b->points[i];
            }
        }
    }
}

/* Least squares for the two ends, channel by channel. A slight pull to where they are keeps it regular. */
static void refit_region(const block *b, candidate *c, uint32_t region)
{
    rgba *ends = &c->ends[(size_t)2 * region];
    rgba ss = rgba_grey(1e-4f), st = rgba_grey(0), tt = ss, s_miss = st, t_miss = st;
    for (uint32_t i = 0; i < 16; i++) {
        if (region_of(c, i) != region)
            continue;
        float t = stop_of(c, i), s = 1 - t;
        rgba miss = rgba_mul(rgba_step(rgba_step(b->points[i], ends[0], -s), ends[1], -t), b->weights[i]);
        ss = rgba_step(ss, b->weights[i], s * s);
        st = rgba_step(st, b->weights[i], s * t);
        tt = rgba_step(tt, b->weights[i], t * t);
        s_miss = rgba_step(s_miss, miss, s);
        t_miss = rgba_step(t_miss, miss, t);
    }
    rgba det = rgba_clamp(rgba_sub(rgba_mul(ss, tt), rgba_mul(st, st)), 1e-9f, INFINITY);
    rgba inverse = rgba_from((vec3){1 / det.r, 1 / det.g, 1 / det.b});
    rgba moves[2] = {rgba_sub(rgba_mul(tt, s_miss), rgba_mul(st, t_miss)),
                     rgba_sub(rgba_mul(ss, t_miss), rgba_mul(st, s_miss))};
    for (int end = 0; end < 2; end++)
        ends[end] = rgba_clamp(rgba_add(ends[end], rgba_mul(moves[end], inverse)), 0, 65535);
}

static float unquantise(int32_t level, uint32_t bits)
{
    if (bits == 16 || level == 0)
        return (float)level;
    return level == (1 << bits) - 1 ? 65535 : ((float)level + 0.5f) * (float)(1 << (16 - bits));
}

/* False if an end lies too far from the first, and had to be drawn in. */
static bool quantise(const rgba ends[4], candidate *c)
{
    const bc6h_mode *mode = c->mode;
    bool fits = true;
    int32_t top = (1 << mode->bits) - 1;
    for (uint32_t end = 0; end < 2 * c->regions; end++) {
        float values[3] = {ends[end].r, ends[end].g, ends[end].b};
        for (uint32_t k = 0; k < 3; k++) {
            int32_t level = (int32_t)values[k] >> (16 - mode->bits);
            int32_t field = level;
            if (end > 0 && mode->delta_bits[k] < mode->bits) {
                int32_t reach = 1 << (mode->delta_bits[k] - 1);
                field = (int32_t)pl_clamp((float)(level - c->fields[k]), (float)-reach, (float)(reach - 1));
                fits &= field == level - c->fields[k];
                level = c->fields[k] + field;
            }
            c->fields[3 * end + k] = field;
            values[k] = unquantise(level & top, mode->bits);
        }
        c->ends[end] = rgba_from((vec3){values[0], values[1], values[2]});
    }
    return fits;
}

/* Fits the lines, and replaces `best` if some mode holds them with less error. */
static void try_lines(const block *b, candidate c, candidate *best)
{
    for (uint32_t region = 0; region < c.regions; region++)
        span_region(b, &c, region);
    for (int round = 0; round < 2; round++) {
        choose_indices(b, &c, false);
        for (uint32_t region = 0; region < c.regions; region++)
            refit_region(b, &c, region);
    }
    rgba ends[4];
    for (uint32_t end = 0; end < 2 * c.regions; end++)
        ends[end] = c.ends[end ^ (c.indices[end < 2 ? 0 : anchors[c.partition]] > last_index(&c) / 2)];
    uint32_t finest = 0;
    for (; finest < MODES - 1; finest++) {
        c.mode = &modes[c.regions == 2][finest];
        if (quantise(ends, &c))
            break;
    }
    /* A finer mode may win though it must shorten a line. */
    for (uint32_t mode = finest ? finest - 1 : 0; mode <= finest; mode++) {
        c.mode = &modes[c.regions == 2][mode];
        quantise(ends, &c);
        choose_indices(b, &c, true);
        if (c.error < best->error)
            *best = c;
    }
}

/* Weighted sums over texels: the point with the weight in alpha, its squares, and its mixed products. */
typedef struct moments {
    rgba first, squares, products;
} moments;

static moments moments_step(moments a, moments b, float s)
{
    return (moments){rgba_step(a.first, b.first, s), rgba_step(a.squares, b.squares, s),
                     rgba_step(a.products, b.products, s)};
}

static rgba rotated(rgba x)
{
    return rgba_from((vec3){x.g, x.b, x.r});
}

/* About the error that a line of 8 stops leaves: all of the spread across it, and a little along it. */
static float likely_error(moments m)
{
    rgba mean = rgba_scale(m.first, 1 / m.first.a);
    rgba d = rgba_sub(m.squares, rgba_mul(mean, m.first));
    rgba p = rgba_sub(m.products, rgba_mul(rotated(mean), m.first));
    vec3 rows[3] = {{d.r, p.r, p.b}, {p.r, d.g, p.g}, {p.b, p.g, d.b}};
    vec3 axis = v3_unit(rows[d.r > d.g && d.r > d.b ? 0 : d.g > d.b ? 1 : 2]);
    float along = v3_length((vec3){v3_dot(rows[0], axis), v3_dot(rows[1], axis), v3_dot(rows[2], axis)});
    return total(d) - along * (1 - 1 / 64.0f);
}

static void rank_partitions(const block *b, float errors[PARTITIONS])
{
    moments texels[16];
    moments all = {0};
    for (int i = 0; i < 16; i++) {
        rgba point = rgba_sub(b->points[i], b->points[0]);
        rgba weighed = rgba_scale(point, total(b->weights[i]));
        texels[i] = (moments){weighed, rgba_mul(weighed, point), rgba_mul(weighed, rotated(point))};
        texels[i].first.a = total(b->weights[i]);
        all = moments_step(all, texels[i], 1);
    }
    for (int partition = 0; partition < PARTITIONS; partition++) {
        moments second = {0};
        for (int i = 1; i < 16; i++)
            if (partitions[partition] >> i & 1)
                second = moments_step(second, texels[i], 1);
        errors[partition] = likely_error(second) + likely_error(moments_step(all, second, -1));
    }
}

static void put_bits(uint8_t bytes[16], uint32_t *at, uint32_t value, uint32_t count)
{
    for (uint32_t bit = 0; bit < count; bit++, ++*at)
        bytes[*at / 8] |= (uint8_t)((value >> bit & 1) << *at % 8);
}

static void write_block(const candidate *c, uint8_t bytes[16])
{
    memset(bytes, 0, 16);
    uint32_t at = 0;
    put_bits(bytes, &at, c->mode->tag, c->mode->tag_bits);
    for (const bit_run *run = c->mode->runs; run->count; run++) {
        uint32_t field = (uint32_t)c->fields[run->field];
        if (run->count > 0)
            put_bits(bytes, &at, field >> run->first, (uint32_t)run->count);
        for (int down = 0; down > run->count; down--)
            put_bits(bytes, &at, field >> (run->first + down), 1);
    }
    put_bits(bytes, &at, c->partition, c->regions == 2 ? 5 : 0);
    for (uint32_t i = 0; i < 16; i++)
        put_bits(bytes, &at, c->indices[i], 5 - c->regions - is_anchor(c, i));
}

void pl_encode_bc6h_block(const rgba texels[16], float dark, uint8_t bytes[16])
{
    block b;
    read_block(texels, dark, &b);
    candidate best = {.regions = 1, .mode = &modes[0][0], .error = INFINITY};
    try_lines(&b, best, &best);
    if (best.error > GOOD_ENOUGH) {
        float errors[PARTITIONS];
        rank_partitions(&b, errors);
        for (int tried = 0; tried < TRIED_PARTITIONS; tried++) {
            uint32_t next = 0;
            for (uint32_t partition = 1; partition < PARTITIONS; partition++)
                next = errors[partition] < errors[next] ? partition : next;
            errors[next] = INFINITY;
            try_lines(&b, (candidate){.regions = 2, .partition = next, .second = partitions[next]}, &best);
        }
    }
    write_block(&best, bytes);
}
