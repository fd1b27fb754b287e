/* A page of light. */
#pragma once

#include "base/simd.h"

/* The most that a half-precision file can hold. */
#define PL_BRIGHTEST 65504.0f

typedef struct pl_image {
    rgba *pixels; /* rows bottom-up; alpha is 1 where a pixel has a value */
    uint32_t width, height;
} pl_image;
