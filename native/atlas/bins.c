#include "atlas/bins.h"

/* Widths to try, against that of a square. */
static const double ASPECTS[] = {1, 1.1, 0.92, 1.2, 1.05, 0.84, 1.3, 0.96, 1.15, 1.42, 0.75, 1.55};
enum { DECIDING_ITEMS = 64, LOOK_AHEAD_BINS = 2 };
static const double LIKELY_FILL = 0.92;

typedef struct dealer {
    const pl_scratch *scratch;
    uint32_t limit;
    uint32_t step;
    pl_item **waiting; /* in the order given */
    uint32_t waiting_count;
    pl_item **chosen; /* for the bin at hand; the largest first */
    uint32_t chosen_count;
    uint32_t looked_at; /* how many of `waiting` */
    pl_keyed *keys;
} dealer;

static uint64_t spread_bits(float share)
{
    uint64_t bits = (uint64_t)pl_clamp(share * 0x1p20f, 0, 0x1p20f - 1), spread = 0;
    for (uint32_t bit = 0; bit < 20; bit++)
        spread |= (bits >> bit & 1) << 3 * bit;
    return spread;
}

uint64_t pl_key_of_place(vec3 place, pl_box bounds)
{
    vec3 share = v3_scale(v3_sub(place, bounds.low), 1 / v3_largest(pl_box_size(bounds)));
    return spread_bits(share.x) << 2 | spread_bits(share.y) << 1 | spread_bits(share.z);
}

static uint32_t end_of_family(const dealer *self, uint32_t begin)
{
    uint32_t end = begin + 1, family = self->waiting[begin]->family;
    while (family != PL_NO_INDEX && end < self->waiting_count && self->waiting[end]->family == family)
        end++;
    return end;
}

/* Chooses the first family, and as many more as make up `load` texels. Returns the texels chosen. */
static double choose(dealer *self, double load)
{
    double texels = 0, passed = 0;
    uint32_t begin = 0;
    self->chosen_count = 0;
    for (uint32_t end; begin < self->waiting_count && passed < LOOK_AHEAD_BINS * load; begin = end) {
        end = end_of_family(self, begin);
        double more = 0;
        for (uint32_t i = begin; i < end; i++) {
            more += self->waiting[i]->stamp->texels;
            self->waiting[i]->is_placed = false;
        }
        bool is_chosen = !begin || texels + more <= load;
        *(is_chosen ? &texels : &passed) += more;
        for (uint32_t i = begin; is_chosen && i < end; i++) {
            const uint32_t *size = self->waiting[i]->stamp->size;
            uint32_t bulk = size[0] * size[1] + self->waiting[i]->stamp->texels;
            self->keys[self->chosen_count++] = (pl_keyed){~bulk, i};
        }
    }
    self->looked_at = begin;
    pl_sort(self->scratch->job, self->keys, self->chosen_count);
    for (uint32_t i = 0; i < self->chosen_count; i++)
        self->chosen[i] = self->waiting[self->keys[i].item];
    return texels;
}

/* The area of the bin that holds the first `count` of the chosen at this width, or 0 if some do not fit. */
static uint32_t fill_at_width(const dealer *self, uint32_t count, uint32_t width, uint32_t height)
{
    if (pl_fill_canvas(self->scratch, self->chosen, count, width, height) < count)
        return 0;
    uint32_t used[2] = {count < self->chosen_count ? width : 0, 0};
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t axis = 0; axis < 2; axis++)
            used[axis] = pl_max_u32(used[axis], pl_item_end(self->chosen[i], axis));
    return pl_round_up(used[0], self->step) * pl_round_up(used[1], self->step);
}

/* The largest items decide how well a width does, since the small ones fill in round them. */
static uint32_t best_width(const dealer *self, double texels, uint32_t widest, uint32_t height)
{
    uint32_t count = pl_min_u32(self->chosen_count, DECIDING_ITEMS), best = self->limit, last = 0;
    double likely_area = texels / LIKELY_FILL, least_area = INFINITY;
    double enough = count < self->chosen_count ? likely_area : texels;
    for (uint32_t i = 0; i < sizeof ASPECTS / sizeof *ASPECTS && least_area > enough; i++) {
        uint32_t width = (uint32_t)fmin(self->limit, fmax(widest, ASPECTS[i] * sqrt(likely_area)));
        width = pl_min_u32(pl_round_up(width, self->step), self->limit);
        if (width == last || (double)width * height < enough)
            continue;
        double area = fill_at_width(self, count, last = width, height);
        if (area > 0 && area < least_area) {
            least_area = area;
            best = width;
        }
    }
    return best;
}

/* Places as many of the chosen as fit; if that is all, in as small a bin as it finds. */
static void fill_tightly(const dealer *self, double texels)
{
    uint32_t widest = 0, stacked = 0, count = self->chosen_count;
    for (uint32_t i = 0; i < count; i++) {
        widest = pl_max_u32(widest, self->chosen[i]->stamp->size[0]);
        stacked = pl_min_u32(stacked + self->chosen[i]->stamp->size[1], self->limit);
    }
    uint32_t width = count > 1 ? best_width(self, texels, widest, stacked) : widest;
    if (!fill_at_width(self, count, width, stacked) && width < self->limit)
        fill_at_width(self, count, self->limit, stacked);
}

/* The texels placed, negated if that has parted a family. */
static double judge_bin(const dealer *self)
{
    double texels = 0;
    bool has_parted = false;
    for (uint32_t i = 0; i < self->looked_at; i++) {
        const pl_item *item = self->waiting[i];
        texels += item->is_placed ? item->stamp->texels : 0;
        has_parted |= i && item->family != PL_NO_INDEX && item->family == self->waiting[i - 1]->family &&
                      item->is_placed != self->waiting[i - 1]->is_placed;
    }
    return has_parted ? -texels : texels;
}

/* `load` starts at what the last bin took, and falls until no family is parted. */
static void fill_next_bin(dealer *self, double *load)
{
    while (pl_running(self->scratch->job)) {
        double chosen_texels = choose(self, *load);
        fill_tightly(self, chosen_texels);
        double placed_texels = judge_bin(self);
        if (placed_texels >= 0)
            return;
        uint32_t first_family = end_of_family(self, 0);
        if (self->chosen_count > first_family) {
            *load = fmin(0.96 * chosen_texels, -placed_texels);
            continue;
        }
        for (uint32_t i = 0; i < first_family; i++)
            self->waiting[i]->family = PL_NO_INDEX;
        *load = (double)self->limit * self->limit;
    }
}

uint32_t pl_fill_bins(const pl_scratch *outer, pl_item *items, uint32_t count, uint32_t limit, uint32_t step)
{
    pl_scratch scratch = pl_scratch_within(outer);
    dealer self = {.scratch = &scratch, .limit = limit, .step = step, .waiting_count = count};
    self.waiting = PL_TAKE(&scratch, pl_item *, count);
    self.chosen = PL_TAKE(&scratch, pl_item *, count);
    self.keys = PL_TAKE(&scratch, pl_keyed, count);
    for (uint32_t i = 0; self.waiting && i < count; i++)
        self.waiting[i] = &items[i];
    uint32_t bin_count = 0;
    double capacity = (double)limit * limit, load = capacity;
    for (; self.waiting_count && pl_running(scratch.job); bin_count++) {
        fill_next_bin(&self, &load);
        load = fmin(capacity, fmax(1.04 * load, 0.8 * capacity));
        uint32_t done = self.looked_at;
        for (uint32_t i = self.looked_at; i--;) {
            if (self.waiting[i]->is_placed)
                self.waiting[i]->bin = bin_count;
            else
                self.waiting[--done] = self.waiting[i];
        }
        self.waiting += done;
        self.waiting_count -= done;
    }
    pl_scratch_end(&scratch);
    return bin_count;
}
