/* Fits stamps into one rectangle, each as low as it will go, holes in others included. */
#pragma once

#include "atlas/stamp.h"

typedef struct pl_item {
    const pl_stamp *stamp;
    bool may_turn;
    uint32_t family; /* neighbouring items of one family go in one bin, unless they cannot */
    /* Where it went: */
    uint32_t bin;
    uint32_t corner[2];
    uint32_t turns;
    bool is_placed;
} pl_item;

static inline uint32_t pl_item_end(const pl_item *item, uint32_t axis)
{
    return item->corner[axis] + item->stamp->size[axis ^ (item->turns & 1)];
}

/* Places the items in their order, as many as fit. Returns how many did. */
uint32_t pl_fill_canvas(const pl_scratch *outer, pl_item *const *items, uint32_t count, uint32_t width,
                        uint32_t height);
