/* The parts of the BC6H format that encode_bc6h.c uses: eight of its modes, and its partitions. */
#pragma once

#include <stdint.h>

/* W and X are the ends of the first region's line, Y and Z those of the second. */
enum { RW, GW, BW, RX, GX, BX, RY, GY, BY, RZ, GZ, BZ };

typedef struct bit_run {
    uint8_t field, first;
    int8_t count; /* below 0 if the bits run downwards; 0 ends the list */
} bit_run;

typedef struct bc6h_mode {
    uint8_t tag, tag_bits;
    uint8_t bits;          /* of an end */
    uint8_t delta_bits[3]; /* of X, Y and Z, which count from W unless they have as many bits as it */
    bit_run runs[24];
} bc6h_mode;

enum { MODES = 4, PARTITIONS = 32 };

/* For one region and for two, from the finest to the widest. */
/* clang-format off */
static const bc6h_mode modes[2][MODES] = {{
    {0x0F, 5, 16, {4, 4, 4}, {{RW, 0, 10}, {GW, 0, 10}, {BW, 0, 10},
        {RX, 0, 4}, {RW, 15, -6}, {GX, 0, 4}, {GW, 15, -6}, {BX, 0, 4}, {BW, 15, -6}}},
    {0x0B, 5, 12, {8, 8, 8}, {{RW, 0, 10}, {GW, 0, 10}, {BW, 0, 10},
        {RX, 0, 8}, {RW, 11, -2}, {GX, 0, 8}, {GW, 11, -2}, {BX, 0, 8}, {BW, 11, -2}}},
    {0x07, 5, 11, {9, 9, 9}, {{RW, 0, 10}, {GW, 0, 10}, {BW, 0, 10},
        {RX, 0, 9}, {RW, 10, 1}, {GX, 0, 9}, {GW, 10, 1}, {BX, 0, 9}, {BW, 10, 1}}},
    {0x03, 5, 10, {10, 10, 10}, {{RW, 0, 10}, {GW, 0, 10}, {BW, 0, 10},
        {RX, 0, 10}, {GX, 0, 10}, {BX, 0, 10}}},
}, {
    {0x00, 2, 10, {5, 5, 5}, {{GY, 4, 1}, {BY, 4, 1}, {BZ, 4, 1}, {RW, 0, 10}, {GW, 0, 10}, {BW, 0, 10},
        {RX, 0, 5}, {GZ, 4, 1}, {GY, 0, 4}, {GX, 0, 5}, {BZ, 0, 1}, {GZ, 0, 4}, {BX, 0, 5}, {BZ, 1, 1},
        {BY, 0, 4}, {RY, 0, 5}, {BZ, 2, 1}, {RZ, 0, 5}, {BZ, 3, 1}}},
    {0x0E, 5, 9, {5, 5, 5}, {{RW, 0, 9}, {BY, 4, 1}, {GW, 0, 9}, {GY, 4, 1}, {BW, 0, 9}, {BZ, 4, 1},
        {RX, 0, 5}, {GZ, 4, 1}, {GY, 0, 4}, {GX, 0, 5}, {BZ, 0, 1}, {GZ, 0, 4}, {BX, 0, 5}, {BZ, 1, 1},
        {BY, 0, 4}, {RY, 0, 5}, {BZ, 2, 1}, {RZ, 0, 5}, {BZ, 3, 1}}},
    {0x12, 5, 8, {6, 5, 5}, {{RW, 0, 8}, {GZ, 4, 1}, {BY, 4, 1}, {GW, 0, 8}, {BZ, 2, 1}, {GY, 4, 1},
        {BW, 0, 8}, {BZ, 3, 2}, {RX, 0, 6}, {GY, 0, 4}, {GX, 0, 5}, {BZ, 0, 1}, {GZ, 0, 4}, {BX, 0, 5},
        {BZ, 1, 1}, {BY, 0, 4}, {RY, 0, 6}, {RZ, 0, 6}}},
    {0x01, 2, 7, {6, 6, 6}, {{GY, 5, 1}, {GZ, 4, 2}, {RW, 0, 7}, {BZ, 0, 2}, {BY, 4, 1}, {GW, 0, 7},
        {BY, 5, 1}, {BZ, 2, 1}, {GY, 4, 1}, {BW, 0, 7}, {BZ, 3, 1}, {BZ, 5, -2}, {RX, 0, 6}, {GY, 0, 4},
        {GX, 0, 6}, {GZ, 0, 4}, {BX, 0, 6}, {BY, 0, 4}, {RY, 0, 6}, {RZ, 0, 6}}},
}};
/* clang-format on */

/* Bit i is set if texel i lies in the second region. */
static const uint16_t partitions[PARTITIONS] = {
    0xCCCC, 0x8888, 0xEEEE, 0xECC8, 0xC880, 0xFEEC, 0xFEC8, 0xEC80, 0xC800, 0xFFEC, 0xFE80,
    0xE800, 0xFFE8, 0xFF00, 0xFFF0, 0xF000, 0xF710, 0x008E, 0x7100, 0x08CE, 0x008C, 0x7310,
    0x3100, 0x8CCE, 0x088C, 0x3110, 0x6666, 0x366C, 0x17E8, 0x0FF0, 0x718E, 0x399C};

/* The texel of the second region whose index has no top bit. In the first region it is texel 0. */
static const uint8_t anchors[PARTITIONS] = {15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15,
                                            15, 2,  8,  2,  2,  8,  8,  15, 2,  8,  2,  2,  8,  8,  2,  2};

/* Where each index lies on its line, in 64ths. */
static const uint8_t stops[2][16] = {{0, 4, 9, 13, 17, 21, 26, 30, 34, 38, 43, 47, 51, 55, 60, 64},
                                     {0, 9, 18, 27, 37, 46, 55, 64}};
