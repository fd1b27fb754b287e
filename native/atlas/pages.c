#include "atlas/pages.h"

/* Pages are filled one after another, each starting with what the last left over. Threads take districts of
 * this many pages, and each district ends in a page that is not full. */
enum { PAGES_A_DISTRICT = 12 };

typedef struct districts {
    pl_item *items;
    uint32_t limit;
    uint32_t count;
    uint32_t *starts;
    uint32_t *page_counts;
} districts;

static void find_districts(districts *self, uint32_t item_count)
{
    double size = (double)PAGES_A_DISTRICT * self->limit * self->limit, left = 0, taken = 0;
    for (uint32_t i = 0; i < item_count; i++)
        left += self->items[i].stamp->texels;
    for (uint32_t i = 1; i < item_count; i++) {
        taken += self->items[i - 1].stamp->texels;
        left -= self->items[i - 1].stamp->texels;
        uint32_t family = self->items[i].family;
        if (taken >= size && left >= size / 2 &&
            (family == PL_NO_INDEX || family != self->items[i - 1].family)) {
            self->starts[++self->count] = i;
            taken = 0;
        }
    }
    self->starts[++self->count] = item_count;
}

static void fill_district(void *context, pl_scratch *scratch, uint32_t index)
{
    const districts *self = context;
    uint32_t begin = self->starts[index], count = self->starts[index + 1] - begin;
    self->page_counts[index] = pl_fill_bins(scratch, self->items + begin, count, self->limit, PL_PAGE_STEP);
}

bool pl_fill_pages(pl_scratch *memory, pl_item *items, const vec3 *places, uint32_t count, uint32_t limit,
                   pl_arrangement *out)
{
    pl_keyed *order = PL_TAKE(memory, pl_keyed, count);
    districts self = {.items = PL_TAKE(memory, pl_item, count), .limit = limit};
    self.starts = PL_TAKE(memory, uint32_t, count + 1);
    self.page_counts = PL_TAKE(memory, uint32_t, count);
    if (!pl_running(memory->job))
        return false;
    pl_box bounds = pl_box_empty();
    for (uint32_t i = 0; i < count; i++)
        bounds = pl_box_grow(bounds, places[i]);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (pl_keyed){pl_key_of_place(places[i], bounds), i};
    pl_sort(memory->job, order, count);
    for (uint32_t i = 0; i < count; i++)
        self.items[i] = items[order[i].item];
    find_districts(&self, count);
    pl_span_of_rest(memory->job, 0.6f);
    if (!pl_for_each(memory->job, self.count, fill_district, &self))
        return false;

    for (uint32_t district = 0; district < self.count; district++) {
        for (uint32_t i = self.starts[district]; i < self.starts[district + 1]; i++) {
            self.items[i].bin += out->page_count;
            items[order[i].item] = self.items[i];
        }
        out->page_count += self.page_counts[district];
    }
    out->page_sizes = pl_allocate(memory->job, &out->memory, out->page_count, sizeof *out->page_sizes);
    for (uint32_t i = 0; out->page_sizes && i < count; i++)
        for (uint32_t axis = 0; axis < 2; axis++) {
            uint32_t *size = &out->page_sizes[items[i].bin][axis];
            *size = pl_max_u32(*size, pl_round_up(pl_item_end(&items[i], axis), PL_PAGE_STEP));
        }
    return out->page_sizes != NULL;
}
