/* Light in the forms that engines load. shaders/encodings.glsl has the decoders. */
#pragma once

#include "base/job.h"

#include <stddef.h>

/* In the order of core/encodings.py. */
typedef enum pl_encoding { PL_RGBM, PL_SEGA, PL_KONAMI, PL_BC6H, PL_ENCODING_COUNT } pl_encoding;

typedef struct pl_encode_def {
    pl_encoding encoding;
    const float *pixels; /* RGBA, rows bottom-up */
    uint32_t width, height;
    float range; /* brighter colours are scaled down to this, which keeps their hue */
    float dark;  /* BC6H spends no precision on light that is far below this */
} pl_encode_def;

size_t pl_encoded_size(const pl_encode_def *def);

/* Writes rows top-down: RGBA bytes, or 16 bytes for each block of 4 x 4. Only Sega's form keeps alpha. */
bool pl_encode(pl_job *job, const pl_encode_def *def, uint8_t *encoded);
