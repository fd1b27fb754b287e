/* Extends the charts into the empty pixels around them, which filtered look-ups reach. */
#pragma once

#include "base/job.h"
#include "image/image.h"

/* Goes by alpha, never by colour: black is a value too. Leaves alpha 1 everywhere. */
bool pl_fill_gutters(pl_job *job, pl_image image);
