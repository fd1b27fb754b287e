/* Parts what is sealed away from what can be seen, so that it can do with fewer texels. */
#pragma once

#include "atlas/surface.h"

/* Turns into creases the edges round each stretch of sealed triangles that is worth a seam. The cut keeps one
 * face away from every triangle that is not sealed. */
bool pl_cut_round_sealed(const pl_scratch *outer, pl_surface *surface, const uint8_t *is_sealed);
