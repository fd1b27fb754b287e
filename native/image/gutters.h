/* Extends the charts into the empty pixels around them, which filtered look-ups reach. */
#pragma once

#include "atlas/texels.h"
#include "image/image.h"

/* Goes by the texels, never by colour: black is a value too. */
bool pl_fill_gutters(pl_job *job, const pl_texels *texels, pl_image image);
