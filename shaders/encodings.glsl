/* Decoders for an export's maps, and the view of their mip levels. Each decoder takes a texel as the GPU
 * gives it, with no sRGB curve and no premultiplied alpha, and returns irradiance / pi. */

/* For "exr_half", "dds_half" and "dds_bc6h", which the GPU decodes. */
vec3 prelight_decode_float(vec4 texel)
{
    return texel.rgb;
}

/* `range` is the map's own, from the manifest. */
vec3 prelight_decode_rgbm(vec4 texel, float range)
{
    return texel.rgb * (texel.a * range);
}

vec3 prelight_decode_sega(vec4 texel)
{
    return texel.rgb * 2.0;
}

vec3 prelight_decode_konami(vec4 texel)
{
    return texel.rgb * (0.25 / texel.a);
}

/* `encoding` is 1 for "png_rgbm", 2 for "png_sega", 3 for "png_konami", and 0 for the others. */
vec3 prelight_decode(vec4 texel, int encoding, float range)
{
    if (encoding == 1) {
        return prelight_decode_rgbm(texel, range);
    }
    if (encoding == 2) {
        return prelight_decode_sega(texel);
    }
    if (encoding == 3) {
        return prelight_decode_konami(texel);
    }
    return prelight_decode_float(texel);
}

/* A bilinear look-up in one level. RGBM and Konami's form are not linear, so the GPU's filter would draw
 * bands where alpha changes: this decodes four texels first. */
vec3 prelight_decode_bilinear(sampler2D map, vec2 uv, int level, int encoding, float range)
{
    ivec2 size = textureSize(map, level);
    vec2 at = uv * vec2(size) - 0.5;
    ivec2 low = clamp(ivec2(floor(at)), ivec2(0), size - ivec2(1));
    ivec2 high = clamp(ivec2(floor(at)) + ivec2(1), ivec2(0), size - ivec2(1));
    vec3 a = prelight_decode(texelFetch(map, low, level), encoding, range);
    vec3 b = prelight_decode(texelFetch(map, ivec2(high.x, low.y), level), encoding, range);
    vec3 c = prelight_decode(texelFetch(map, ivec2(low.x, high.y), level), encoding, range);
    vec3 d = prelight_decode(texelFetch(map, high, level), encoding, range);
    vec2 share = fract(at);
    return mix(mix(a, b, share.x), mix(c, d, share.x), share.y);
}

/* The level whose texels are about as wide as a pixel. `pixel_size` is a pixel's width at a distance of 1. */
float prelight_wanted_level(float range_to_eye, float pixel_size, float texel_size)
{
    return max(log2(range_to_eye * pixel_size / texel_size), 0.0);
}

/* Red for the full page, green for level 1, and blue from level 2 on, darker with each further level. */
vec3 prelight_level_colour(float level)
{
    vec3 colour = max(1.0 - abs(vec3(min(level, 2.0)) - vec3(0.0, 1.0, 2.0)), vec3(0.0));
    return colour * exp2(-max(level - 2.0, 0.0));
}
