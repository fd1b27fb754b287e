/* Divides a connected region into few charts. */
#pragma once

#include "atlas/flatten.h"

/* Flattens every one of `triangles`, which are whole faces in order, and sets its entry in `charts` to some
 * triangle that stands for its chart. Every edge of theirs that is not open must lead to another of them. */
void pl_segment(const pl_scratch *outer, const pl_flattener *flattener, const uint32_t *triangles,
                uint32_t count, uint32_t *charts);
