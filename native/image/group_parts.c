#include "image/group_parts.h"

#include "base/parallel.h"
#include "base/simd.h"
#include "scene/scene.h"

#include <string.h>

enum { GRAIN = 512 };

/* Pooled parts that are too faint to see are left out, up to this share of the pool. The rest get it. */
#define LEFT_OUT 0.01f

typedef struct block {
    float channels[3][PL_BLOCK];
} block;

PL_INLINE float widened(pl_short_float value)
{
    uint32_t bits = (uint32_t)value << 16;
    float wide;
    memcpy(&wide, &bits, sizeof wide);
    return wide;
}

PL_INLINE pl_short_float shortened(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (pl_short_float)((bits + 0x8000) >> 16);
}

static uint32_t blocks_across(pl_colours colours)
{
    return (colours.width + PL_BLOCK_SIDE - 1) / PL_BLOCK_SIDE;
}

uint32_t pl_block_count(pl_colours colours)
{
    uint64_t band = (uint64_t)colours.width * PL_BLOCK_SIDE;
    return blocks_across(colours) * (uint32_t)((colours.count + band - 1) / band);
}

/* One line of a block: its first colour, and how many of them exist. */
PL_INLINE float *line_of(pl_colours colours, uint32_t index, uint32_t line, uint32_t *length)
{
    uint32_t across = blocks_across(colours);
    uint32_t x = index % across * PL_BLOCK_SIDE;
    uint64_t first = ((uint64_t)(index / across) * PL_BLOCK_SIDE + line) * colours.width + x;
    uint64_t left = first < colours.count ? colours.count - first : 0;
    *length = colours.width - x < PL_BLOCK_SIDE ? colours.width - x : PL_BLOCK_SIDE;
    *length = left < *length ? (uint32_t)left : *length;
    return colours.values + (left ? first * colours.channels : 0);
}

typedef struct cutting {
    pl_colours colours;
    pl_layer *layers;
} cutting;

static void cut_blocks(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const cutting *self = context;
    for (uint32_t b = begin; b < end; b++) {
        self->layers[b] = (pl_layer){0};
        for (uint32_t line = 0; line < PL_BLOCK_SIDE; line++) {
            uint32_t length;
            const float *colour = line_of(self->colours, b, line, &length);
            for (uint32_t x = 0; x < length; x++, colour += self->colours.channels)
                for (uint32_t c = 0; c < 3; c++)
                    self->layers[b].channels[c][line * PL_BLOCK_SIDE + x] = shortened(colour[c]);
        }
    }
}

bool pl_cut_into_blocks(pl_job *job, pl_colours colours, pl_layer *layers)
{
    return pl_parallel_for(job, pl_block_count(colours), GRAIN, cut_blocks, &(cutting){colours, layers});
}

typedef struct member {
    uint32_t part;
    float sums[3]; /* of its magnitudes */
    float peak;
} member;

typedef struct pool {
    const pl_pooling *def;
    const pl_layer *layers; /* the block's, by part */
    member *members;
    uint32_t count;
    block light;
    float sums[3];
} pool;

static void find_members(pool *self)
{
    self->count = 0;
    for (uint32_t part = 0; part < self->def->part_count; part++) {
        member found = {.part = part};
        for (uint32_t c = 0; c < 3; c++)
            for (uint32_t i = 0; i < PL_BLOCK; i++) {
                float size = fabsf(widened(self->layers[part].channels[c][i]));
                found.sums[c] += size;
                found.peak = pl_max(found.peak, size);
            }
        if (found.peak > 0)
            self->members[self->count++] = found;
    }
}

/* Anew each time: taking a bright member out of the sum would leave its rounding in a faint one. */
static void sum_pool(pool *self)
{
    self->light = (block){0};
    memset(self->sums, 0, sizeof self->sums);
    for (const member *one = self->members; one < self->members + self->count; one++)
        for (uint32_t c = 0; c < 3; c++) {
            self->sums[c] += one->sums[c];
            for (uint32_t i = 0; i < PL_BLOCK; i++)
                self->light.channels[c][i] += widened(self->layers[one->part].channels[c][i]);
        }
}

static float share_of(const pool *self, const member *one, uint32_t channel)
{
    return self->sums[channel] > 0 ? one->sums[channel] / self->sums[channel] : 0;
}

/* The sum of the squared errors that pooling gives a member, and whether one of them would show. The eye
 * sees about the square root of the light, and part 0 is always there to hide an error. */
static float misfit(const pool *self, const member *one, bool *shows)
{
    const pl_layer *own = &self->layers[one->part];
    float errors[PL_BLOCK] = {0};
    float levels[PL_BLOCK] = {0};
    for (uint32_t c = 0; c < 3; c++) {
        float share = share_of(self, one, c);
        for (uint32_t i = 0; i < PL_BLOCK; i++) {
            float value = widened(own->channels[c][i]);
            float beside = one->part ? widened(self->layers->channels[c][i]) : 0;
            errors[i] = pl_max(errors[i], fabsf(value - share * self->light.channels[c][i]));
            levels[i] = pl_max(levels[i], fabsf(value) + fabsf(beside));
        }
    }
    float white = self->def->whites[one->part];
    float squared_tolerance = pl_square(self->def->tolerance);
    float sum = 0;
    for (uint32_t i = 0; i < PL_BLOCK; i++) {
        float level = levels[i] + squared_tolerance * white;
        *shows |= pl_square(errors[i]) > squared_tolerance * level * pl_max(level, white);
        sum += pl_square(errors[i]);
    }
    return sum;
}

/* The member that shapes the pool the most unlike the others, or PL_NONE if no error shows. */
static uint32_t find_odd_one(const pool *self)
{
    uint32_t odd_one = PL_NONE;
    float most = -1;
    bool shows = false;
    for (uint32_t m = 0; m < self->count && self->count > 1; m++) {
        float error = misfit(self, &self->members[m], &shows);
        if (error > most) {
            most = error;
            odd_one = m;
        }
    }
    return shows ? odd_one : PL_NONE;
}

static void leave_out_the_faint(pool *self)
{
    uint32_t kept = 0;
    float sums[3] = {0};
    for (uint32_t m = 0; m < self->count; m++) {
        member one = self->members[m];
        bool is_faint = one.peak < pl_square(self->def->tolerance) * self->def->whites[one.part];
        for (uint32_t c = 0; c < 3; c++)
            is_faint = is_faint && share_of(self, &one, c) * (float)self->count < LEFT_OUT;
        for (uint32_t c = 0; c < 3 && !is_faint; c++)
            sums[c] += one.sums[c];
        if (!is_faint)
            self->members[kept++] = one;
    }
    self->count = kept;
    memcpy(self->sums, sums, sizeof sums);
}

/* Moves a member of `self` to `split`, whose members lie right after those of `self`. */
static void move_member(pool *self, uint32_t index, pool *split)
{
    member moved = self->members[index];
    self->members[index] = self->members[--self->count];
    *--split->members = moved;
    split->count++;
}

/* A new pool of the odd one, and of those that do not fit the rest and are more like it. */
static pool split_off(pool *self, uint32_t odd_one)
{
    pool split = {self->def, self->layers, .members = self->members + self->count};
    move_member(self, odd_one, &split);
    sum_pool(self);
    sum_pool(&split);
    for (uint32_t m = self->count; m-- > 0 && self->count > 1;) {
        bool shows_here = false;
        bool shows_there = false;
        float here = misfit(self, &self->members[m], &shows_here);
        float there = misfit(&split, &self->members[m], &shows_there);
        if (shows_here && there < here)
            move_member(self, m, &split);
    }
    return split;
}

typedef struct written {
    pl_share *shares;
    pl_layer *layers;
    pl_block_start count;
} written;

static void write_pool(pool *self, written *out)
{
    leave_out_the_faint(self);
    float totals[3] = {0};
    for (const member *one = self->members; one < self->members + self->count; one++) {
        pl_share *share = &out->shares[out->count.share++];
        *share = (pl_share){.part = (uint8_t)one->part, .layer = (uint8_t)out->count.layer};
        for (uint32_t c = 0; c < 3; c++) {
            share->factors[c] = shortened(share_of(self, one, c));
            totals[c] += widened(share->factors[c]);
        }
    }
    /* The layer makes up for the rounding of the shares, or light that is pooled again would drift. */
    for (uint32_t c = 0; c < 3; c++)
        for (uint32_t i = 0; i < PL_BLOCK; i++)
            out->layers[out->count.layer].channels[c][i] =
                shortened(self->light.channels[c][i] / (totals[c] > 0 ? totals[c] : 1));
    out->count.layer++;
}

/* Splits the last pool until it fits, writes it, and goes on with the one before. */
static void pool_block(const pl_pooling *def, const pl_layer *layers, written *out)
{
    member members[PL_MOST_PARTS];
    uint32_t waiting[PL_MOST_PARTS]; /* the sizes of the pools before it */
    uint32_t depth = 0;
    pool last = {def, layers, .members = members};
    find_members(&last);
    while (last.count) {
        sum_pool(&last);
        uint32_t odd_one = find_odd_one(&last);
        if (odd_one != PL_NONE) {
            pool split = split_off(&last, odd_one);
            waiting[depth++] = last.count;
            last = split;
        } else {
            write_pool(&last, out);
            last.count = depth ? waiting[--depth] : 0;
            last.members -= last.count;
        }
    }
}

typedef struct pooling {
    const pl_pooling *def;
    pl_pooled *parts;
} pooling;

/* Leaves each block's results at the start of its room, and their numbers in the next block's start. */
static void pool_blocks(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const pooling *self = context;
    for (uint32_t b = begin; b < end; b++) {
        size_t room = (size_t)b * self->def->part_count;
        written out = {self->parts->shares + room, self->parts->layers + room, {0}};
        pool_block(self->def, self->def->layers + room, &out);
        self->parts->starts[b + 1] = out.count;
    }
}

bool pl_pool_parts(pl_job *job, const pl_pooling *def, pl_pooled *parts)
{
    if (!pl_parallel_for(job, parts->block_count, GRAIN / 8, pool_blocks, &(pooling){def, parts}))
        return false;
    pl_block_start at = parts->starts[0] = (pl_block_start){0};
    for (uint32_t b = 0; b < parts->block_count; b++) {
        size_t room = (size_t)b * def->part_count;
        pl_block_start used = parts->starts[b + 1];
        memmove(parts->shares + at.share, parts->shares + room, used.share * sizeof(pl_share));
        memmove(parts->layers + at.layer, parts->layers + room, used.layer * sizeof(pl_layer));
        at = parts->starts[b + 1] = (pl_block_start){at.share + used.share, at.layer + used.layer};
    }
    return true;
}

typedef struct mixing {
    pl_job *job;
    const pl_pooled *parts;
    rgba gains[PL_MOST_PARTS];
    const uint8_t *is_changed;
    pl_colours colours;
} mixing;

PL_INLINE void add_layer(block *sum, const pl_layer *layer, rgba weight)
{
    const float weights[3] = {weight.r, weight.g, weight.b};
    for (uint32_t c = 0; c < 3; c++)
        PL_INDEPENDENT for (uint32_t i = 0; i < PL_BLOCK; i++) sum->channels[c][i] +=
            weights[c] * widened(layer->channels[c][i]);
}

PL_INLINE void paint_block(pl_colours colours, uint32_t index, const block *sum)
{
    for (uint32_t line = 0; line < PL_BLOCK_SIDE; line++) {
        uint32_t length;
        float *colour = line_of(colours, index, line, &length);
        for (uint32_t x = 0; x < length; x++, colour += colours.channels)
            for (uint32_t c = 0; c < 3; c++)
                colour[c] = sum->channels[c][line * PL_BLOCK_SIDE + x];
    }
}

/* A block's shares are in the order of their layers. False if they name one that does not exist. */
PL_INLINE bool mix_block(const mixing *self, uint32_t index)
{
    const pl_pooled *parts = self->parts;
    pl_block_start start = parts->starts[index];
    if (start.share > parts->starts[index + 1].share || parts->starts[index + 1].share > parts->share_count)
        return false;
    const pl_share *end = parts->shares + parts->starts[index + 1].share;
    const pl_share *share = parts->shares + start.share;
    while (share < end && !self->is_changed[share->part])
        share++;
    if (share == end)
        return true;
    block sum = {0};
    for (share = parts->shares + start.share; share < end;) {
        uint8_t layer = share->layer;
        rgba weight = rgba_grey(0);
        for (; share < end && share->layer == layer; share++) {
            const pl_short_float *factors = share->factors;
            rgba wide = rgba_from((vec3){widened(factors[0]), widened(factors[1]), widened(factors[2])});
            weight = rgba_add(weight, rgba_mul(wide, self->gains[share->part]));
        }
        if ((uint64_t)start.layer + layer >= parts->layer_count)
            return false;
        add_layer(&sum, &parts->layers[start.layer + layer], weight);
    }
    paint_block(self->colours, index, &sum);
    return true;
}

PL_KERNEL void mix_blocks(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const mixing *self = context;
    for (uint32_t b = begin; b < end; b++)
        if (!mix_block(self, b))
            pl_fail(self->job, PL_BAD_INPUT, "the stored light groups are damaged");
}

bool pl_mix_parts(pl_job *job, const pl_pooled *parts, const vec3 *gains, const uint8_t *is_changed,
                  pl_colours colours)
{
    mixing self = {.job = job, .parts = parts, .is_changed = is_changed, .colours = colours};
    for (uint32_t part = 0; part < PL_MOST_PARTS; part++)
        self.gains[part] = rgba_from(gains[part]);
    return pl_parallel_for(job, parts->block_count, GRAIN, mix_blocks, &self);
}
