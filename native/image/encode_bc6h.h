/* Unsigned BC6H: half-float colour in one byte a texel, which a GPU filters as it is. */
#pragma once

#include "base/simd.h"

/* `texels` lie between 0 and the largest half. For `dark`, see pl_encode_def. */
void pl_encode_bc6h_block(const rgba texels[16], float dark, uint8_t bytes[16]);
