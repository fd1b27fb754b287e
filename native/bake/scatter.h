/* One colour for each copy of a scatter: the mean light on its open surface. */
#pragma once

#include "bake/vertices.h"

/* Fills a row for each of `copies`, which are the scene's, with three equal values. Adds to `rays`. */
bool pl_bake_scatter(pl_job *job, const pl_solver *solver, const pl_wish *wish, const uint32_t *copies,
                     pl_vertex_rows out, uint64_t *rays);
