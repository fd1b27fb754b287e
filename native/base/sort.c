#include "base/sort.h"

#include "base/memory.h"

#include <string.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

/* So few items are in order sooner than the table of digits is cleared and summed. */
enum { FEW = 96 };

static void sort_by_insertion(pl_keyed *items, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        pl_keyed item = items[i];
        uint32_t at = i;
        for (; at && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void sort_by_digit(const pl_keyed *from, pl_keyed *to, uint32_t count, uint32_t shift)
{
    uint32_t starts[DIGITS] = {0};
    for (uint32_t i = 0; i < count; i++)
        starts[from[i].key >> shift & (DIGITS - 1)]++;
    for (uint32_t digit = 0, total = 0; digit < DIGITS; digit++) {
        total += starts[digit];
        starts[digit] = total - starts[digit];
    }
    for (uint32_t i = 0; i < count; i++)
        to[starts[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
}

bool pl_sort(pl_job *job, pl_keyed *items, uint32_t count)
{
    if (count <= FEW) {
        sort_by_insertion(items, count);
        return pl_running(job);
    }
    uint64_t varying = 0;
    for (uint32_t i = 1; i < count; i++)
        varying |= items[i].key ^ items[0].key;

    pl_arena arena = {0};
    pl_keyed *from = items;
    pl_keyed *to = PL_NEW(job, &arena, pl_keyed, count);
    for (uint32_t shift = 0; shift < 64 && pl_running(job);) {
        if (!(varying >> shift & 1)) {
            shift++;
            continue;
        }
        sort_by_digit(from, to, count, shift);
        pl_keyed *sorted = to;
        to = from;
        from = sorted;
        shift += DIGIT_BITS;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    pl_arena_free(&arena);
    return pl_running(job);
}
