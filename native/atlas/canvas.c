#include "atlas/canvas.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

/* A stamp starts its search where the last one of its kind ended, since the canvas only fills up. Stamps of
 * one kind differ a little, so the first ones, which matter most, search it all. */
enum { THOROUGH_ITEMS = 32, SIZE_KINDS = 48, FILL_KINDS = 2 };
enum { PROBED_RUNS = 6, ROWS_A_STRIDE = 12, UNKNOWN = UINT16_MAX };

typedef struct canvas {
    uint32_t width, height;
    uint32_t words; /* a row; the bits beyond the width are set, and there is at least one */
    uint64_t *bits;
    uint16_t *widest_gaps; /* for each row, or UNKNOWN */
    uint16_t *resume_rows; /* for each kind of stamp; NULL if there are few stamps */
    uint64_t *blocked;     /* see probe_row */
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

/* The 64 bits from `x` on. */
PL_INLINE uint64_t bits_from(const uint64_t *row, uint32_t x)
{
    return row[x / 64] >> x % 64 | row[x / 64 + 1] << 1 << (63 - x % 64);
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

/* Sets a bit for each place along row `y` where an end of one of the stamp's first runs would hit something.
 * That rules out nearly all places, 64 at a time. Returns whether any is left. */
static bool probe_row(const canvas *self, const pl_stamp *stamp, uint32_t turns, uint32_t y, uint32_t last)
{
    uint32_t count = pl_min_u32(pl_run_count(stamp, turns), PROBED_RUNS), words = last / 64 + 1;
    pl_run runs[PROBED_RUNS];
    for (uint32_t i = 0; i < count; i++) {
        runs[i] = pl_stamp_run(stamp, turns, i);
        if (widest_gap(self, y + runs[i].row) < runs[i].length)
            return false;
    }
    uint64_t *restrict blocked = self->blocked;
    memset(blocked, 0, words * sizeof *blocked);
    blocked[words - 1] = UINT64_MAX << last % 64 << 1;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *row = &self->bits[(size_t)(y + runs[i].row) * self->words];
        uint32_t start = runs[i].start, end = start + runs[i].length - 1u;
        uint64_t all = UINT64_MAX;
        for (size_t word = 0; word < words; word++)
            all &= blocked[word] |= bits_from(row + word, start) | bits_from(row + word, end);
        if (all == UINT64_MAX)
            return false;
    }
    return true;
}

/* Slides the stamp along row `y`: each run in turn pushes it on to the next gap that holds that run. */
static bool fit_in_row(const canvas *self, const pl_stamp *stamp, uint32_t turns, uint32_t y, uint32_t *x)
{
    uint32_t count = pl_run_count(stamp, turns), last = self->width - stamp->size[turns & 1];
    if (!probe_row(self, stamp, turns, y, last))
        return false;
    *x = skip(self->blocked, 0, last + 1, UINT64_MAX);
    for (uint32_t i = 0, clear = 0; clear < count; i = i + 1 < count ? i + 1 : 0) {
        pl_run run = pl_stamp_run(stamp, turns, i);
        const uint64_t *row = &self->bits[(size_t)(y + run.row) * self->words];
        uint32_t next = next_gap(row, *x + run.start, last + run.start, run.length) - run.start;
        if (next > last)
            return false;
        clear = next == *x ? clear + 1 : 0;
        *x = skip(self->blocked, next, last + 1, UINT64_MAX);
    }
    return true;
}

/* The lowest row from `begin` to `end` where the stamp fits, or else `end` or more. A tall stamp strides over
 * rows: it seldom finds a hole within a few rows of its own height. */
static uint32_t lowest_fit(const canvas *self, const pl_stamp *stamp, uint32_t turns, uint32_t begin,
                           uint32_t end, uint32_t *x)
{
    uint32_t stride = stamp->size[~turns & 1] / ROWS_A_STRIDE + 1;
    for (uint32_t low = begin; low < end; low += stride) {
        uint32_t high = pl_min_u32(low + stride, end) - 1;
        if (!fit_in_row(self, stamp, turns, high, x))
            continue;
        for (uint32_t y = low, lower_x; y < high; y++)
            if (fit_in_row(self, stamp, turns, y, &lower_x)) {
                *x = lower_x;
                return y;
            }
        return high;
    }
    return pl_max_u32(begin, end);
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
        uint32_t height = stamp->size[~turns & 1], x = 0, end = top > height ? top - height : 0;
        uint32_t y = lowest_fit(self, stamp, turns, first_rows[turns & 1], end, &x);
        if (y < end) {
            top = y + height;
            item->corner[0] = x;
            item->corner[1] = y;
            item->turns = turns;
            item->is_placed = true;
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
    self.bits = PL_TAKE(&scratch, uint64_t, (size_t)self.words *height + 2);
    self.blocked = PL_TAKE(&scratch, uint64_t, self.words);
    self.widest_gaps = PL_TAKE(&scratch, uint16_t, height);
    if (count > THOROUGH_ITEMS)
        self.resume_rows = PL_TAKE(&scratch, uint16_t, (size_t)SIZE_KINDS * SIZE_KINDS * FILL_KINDS);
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
