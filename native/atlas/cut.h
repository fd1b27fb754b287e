/* Opens tubes and rings, so that they can lie flat. */
#pragma once

#include "atlas/sheet.h"

/* Whether a connected sheet needs no cut. */
bool pl_is_disc(const pl_sheet *sheet);

/* Cuts a sheet along the shortest paths that let it unroll, and unfolds it. A hole that lies flat as it is,
 * like a window in a round wall, gets no cut. False if the sheet is closed or in pieces. */
bool pl_cut_and_unfold(const pl_scratch *outer, pl_sheet *sheet);
