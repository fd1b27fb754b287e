/* Light for cells that lie wholly inside a solid, so that a look-up there is never black. */
#pragma once

#include "probes/corners.h"

/* Adds a filled probe at each of their corners, which repeats the nearest traced one. There must be one. */
bool pl_fill_buried_cells(const pl_cells *cells, pl_scratch *scratch, pl_field_probes *probes);
