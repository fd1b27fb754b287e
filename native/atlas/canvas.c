#include "atlas/canvas.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

/* A stamp starts its search where the last one of its kind ended, since the canvas only fills up. Stamps of
 * one kind differ a little, so the first ones, which matter most, search it all. */
enum { THOROUGH_ITEMS = 128, SIZE_KINDS = 48, FILL_KINDS = 2, UNKNOWN = UINT16_MAX };

typedef struct canvas {
    uint32_t width, height;
    uint32_t words; /* a row; the bits beyond the width are set, and there is at least one */
    uint64_t *bits;
    uint16_t *widest_gaps; /* for each row, or UNKNOWN */
    uint16_t *resume_rows; /* for each kind of stamp; NULL if there are few stamps */
} canvas;

PL_INLINE uint32_t lowest_bit(uint64_t word)
{
#ifdef _MSC_VER
    unsigned long index;
    _BitScanForward64(&index, word);
    return index;
#else
    return (uint32_t)__builtin_ctzll(word);
#endif
}

/* The first bit from `x` on that differs from `skipped`; `end` or more if there is none before `end`. */
PL_INLINE uint32_t skip(const uint64_t *row, uint32_t x, uint32_t end, uint64_t skipped)
{
    uint64_t word = (row[x / 64] ^ skipped) >> x % 64;
    while (!word) {
        x = (x | 63) + 1;
        if (x >= end)
            return x;
        word = row[x / 64] ^ skipped;
    }
    return x + lowest_bit(word);
}

static uint32_t widest_gap(const canvas *self, uint32_t y)
{
    if (self->widest_gaps[y] == UNKNOWN) {
        const uint64_t *row = &self->bits[(size_t)y * self->words];
        uint32_t widest = 0;
        for (uint32_t x = 0; (x = skip(row, x, self->width, UINT64_MAX)) < self->width;) {
            uint32_t end = skip(row, x, self->width + 1, 0);
            widest = pl_max_u32(widest, end - x);
            x = end;
        }
        self->widest_gaps[y] = (uint16_t)widest;
    }
    return self->widest_gaps[y];
}

/* The first place from `x` to `last` with `length` free bits; beyond `last` if there is none. */
PL_INLINE uint32_t next_gap(const uint64_t *row, uint32_t x, uint32_t last, uint32_t length)
{
    while (x <= last) {
        uint32_t taken = skip(row, x, x + length, 0);
        if (taken >= x + length)
            break;
        x = skip(row, taken, last + 1, UINT64_MAX);
    }
    return x;
}

/* Slides the stamp along row `y`: each run in turn pushes it on to the next gap that holds that run. */
static bool fit_in_row(const canvas *self, const pl_stamp *stamp, uint32_t turns, uint32_t y, uint32_t *x)
{
    uint32_t count = pl_run_count(stamp, turns), last = self->width - stamp->size[turns & 1];
    *x = 0;
    for (uint32_t i = 0, clear = 0; clear < count;) {
        pl_run run = pl_stamp_run(stamp, turns, i);
        if (widest_gap(self, y + run.row) < run.length)
            return false;
        const uint64_t *row = &self->bits[(size_t)(y + run.row) * self->words];
        uint32_t next = next_gap(row, *x + run.start, last + run.start, run.length) - run.start;
        if (next > last)
            return false;
        clear = next == *x ? clear + 1 : 1;
        *x = next;
        i = i + 1 < count ? i + 1 : 0;
    }
    return true;
}

/* Exact up to 8, then four kinds to each doubling. */
static uint32_t kind_of_size(uint32_t size)
{
    uint32_t doublings = 0;
    for (size--; size >= 8; size /= 2)
        doublings++;
    return 4 * doublings + size;
}

static uint16_t *resume_row(const canvas *self, const pl_stamp *stamp, uint32_t turns)
{
    uint32_t kind = kind_of_size(stamp->size[turns & 1]) * SIZE_KINDS + kind_of_size(stamp->size[~turns & 1]);
    bool is_full = 4 * stamp->texels >= 3 * stamp->size[0] * stamp->size[1];
    return &self->resume_rows[FILL_KINDS * kind + is_full];
}

static void occupy(const canvas *self, const pl_item *item)
{
    for (uint32_t i = 0; i < pl_run_count(item->stamp, item->turns); i++) {
        pl_run run = pl_stamp_run(item->stamp, item->turns, i);
        uint32_t y = item->corner[1] + run.row, x = item->corner[0] + run.start, end = x + run.length;
        for (; x < end; x = (x | 63) + 1)
            self->bits[(size_t)y * self->words + x / 64] |= UINT64_MAX >> (64 - pl_min_u32(end - x, 64))
                                                                              << x % 64;
        self->widest_gaps[y] = UNKNOWN;
    }
}

static void place(const canvas *self, pl_item *item, bool is_thorough)
{
    const pl_stamp *stamp = item->stamp;
    uint32_t turn_count = !item->may_turn                    ? 1
                          : stamp->run_counts[0]             ? 4
                          : stamp->size[0] != stamp->size[1] ? 2
                                                             : 1;
    uint32_t top = self->height + 1, first_rows[2] = {0, 0};
    for (uint32_t turns = 0; turns < 2 && !is_thorough; turns++)
        first_rows[turns] = *resume_row(self, stamp, turns);
    item->is_placed = false;
    for (uint32_t turns = 0; turns < turn_count; turns++) {
        if (stamp->size[turns & 1] > self->width)
            continue;
        uint32_t height = stamp->size[~turns & 1], x, y = first_rows[turns & 1];
        for (; y + height < top; y++)
            if (fit_in_row(self, stamp, turns, y, &x)) {
                top = y + height;
                item->corner[0] = x;
                item->corner[1] = y;
                item->turns = turns;
                item->is_placed = true;
                break;
            }
        if (!is_thorough)
            *resume_row(self, stamp, turns) = (uint16_t)y;
    }
    if (item->is_placed)
        occupy(self, item);
}

uint32_t pl_fill_canvas(const pl_scratch *outer, pl_item *const *items, uint32_t count, uint32_t width,
                        uint32_t height)
{
    pl_scratch scratch = pl_scratch_within(outer);
    canvas self = {.width = width, .height = height, .words = width / 64 + 1};
    self.bits = PL_TAKE(&scratch, uint64_t, (size_t)self.words *height);
    self.widest_gaps = PL_TAKE(&scratch, uint16_t, height);
    if (count > THOROUGH_ITEMS)
        self.resume_rows = PL_TAKE(&scratch, uint16_t, SIZE_KINDS * SIZE_KINDS * FILL_KINDS);
    for (uint32_t y = 0; y < height && self.bits && self.widest_gaps; y++) {
        self.bits[(size_t)y * self.words + width / 64] = UINT64_MAX << width % 64;
        self.widest_gaps[y] = (uint16_t)width;
    }
    uint32_t placed = 0;
    for (uint32_t i = 0; i < count && pl_running(scratch.job); i++) {
        place(&self, items[i], i < THOROUGH_ITEMS);
        placed += items[i]->is_placed;
    }
    pl_scratch_end(&scratch);
    return placed;
}
