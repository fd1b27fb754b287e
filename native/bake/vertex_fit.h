/* Least squares for values that are interpolated over triangles, within bounds. */
#pragma once

#include "atlas/groups.h"
#include "base/simd.h"

enum { PL_MOST_FITTED = 3 };

/* A triangle's part of the symmetric matrix. Edge k lies between corner k and the next. */
typedef struct pl_element {
    float corners[3], edges[3];
} pl_element;

/* One colour of one unknown. */
typedef struct pl_unknown {
    rgba sum; /* the right-hand side */
    rgba low, high;
} pl_unknown;

typedef struct pl_fit_def {
    const uint32_t *corners; /* the unknown of each, three for each triangle */
    pl_groups corners_of;    /* each unknown's */
    const pl_element *elements;
    uint32_t colours; /* of each unknown: 1 or PL_MOST_FITTED */
    const pl_unknown *unknowns;
} pl_fit_def;

/* Fills `colours` values for each unknown. The same for any number of threads. */
bool pl_fit(pl_job *job, const pl_fit_def *def, rgba *values);
