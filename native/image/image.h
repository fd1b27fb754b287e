/* The maps of one page. */
#pragma once

#include "base/simd.h"

/* The most that a half-precision file can hold. */
#define PL_BRIGHTEST 65504.0f

/* Named in core/wishes.py. */
typedef enum pl_map {
    PL_MAP_LIGHT,
    PL_MAP_BASIS_0,
    PL_MAP_BASIS_1,
    PL_MAP_BASIS_2,
    PL_MAP_SUN_VISIBILITY,
    PL_MAP_OCCLUSION,
    PL_MAP_DIRECT,
    PL_MAP_VALIDITY,
    PL_MAPS
} pl_map;

/* Mirrored by core/records.py. */
typedef struct pl_page_size {
    uint32_t width, height;
} pl_page_size;

typedef struct pl_image {
    rgba *maps[PL_MAPS]; /* rows bottom-up. All but the light may be NULL */
    uint32_t width, height;
} pl_image;
