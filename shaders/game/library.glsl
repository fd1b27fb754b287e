/* The formulas of the Game view, as plain functions. Light is scene linear. */

float prelight_luminance(vec3 light)
{
    return dot(light, vec3(0.2126, 0.7152, 0.0722));
}

float prelight_peak(vec3 light)
{
    return max(light.r, max(light.g, light.b));
}

/* What a half float can hold, with black for NaN. A compiler may assume that isnan is false, so this reads bits. */
vec3 prelight_finite(vec3 light)
{
    bvec3 is_nan = greaterThan(floatBitsToUint(light) & uvec3(0x7fffffffu), uvec3(0x7f800000u));
    return clamp(vec3(is_nan.r ? 0.0 : light.r, is_nan.g ? 0.0 : light.g, is_nan.b ? 0.0 : light.b), 0.0, 6e4);
}

/* How far ahead of the eye a depth lies. `terms` are the lower right 2 x 2 of the inverse projection, by rows. */
float prelight_eye_distance(float depth, vec4 terms)
{
    float z = 2.0 * depth - 1.0;
    return -(terms.x * z + terms.y) / max(terms.z * z + terms.w, 1e-9);
}

/* The mean of four bilinear look-ups on the diagonals, `reach` texels away along each axis. */
vec3 prelight_four_taps(sampler2D image, vec2 uv, float reach)
{
    vec2 apart = reach / vec2(textureSize(image, 0));
    vec2 across = vec2(apart.x, -apart.y);
    return 0.25 * (textureLod(image, uv + apart, 0.0).rgb + textureLod(image, uv - apart, 0.0).rgb +
                   textureLod(image, uv + across, 0.0).rgb + textureLod(image, uv - across, 0.0).rgb);
}

/* The part of the light above a threshold, in its own hue. The limit keeps one wild pixel from filling the frame. */
vec3 prelight_excess(vec3 light, float floor_level)
{
    float peak = prelight_peak(light);
    return light * (clamp(peak - floor_level, 0.0, 256.0) / max(peak, 1e-6));
}

/* Reinhard's curve on the luminance, which reaches 1 at `brightest`. */
vec3 prelight_reinhard(vec3 light, float brightest)
{
    float level = prelight_luminance(light);
    return min(light * (1.0 + level / (brightest * brightest)) / (1.0 + level), vec3(1.0));
}

/* An S on each channel, x^c / (x^c + k). k keeps middle grey where it is. */
vec3 prelight_filmic(vec3 light)
{
    const float contrast = 1.35;
    vec3 steep = pow(max(light, vec3(1e-9)), vec3(contrast));
    return steep / (steep + pow(0.18, contrast) * (1.0 / 0.18 - 1.0));
}

/* The light that a byte of 255 stands for, in the texel that holds `peak`. `form` is as in prelight_decode. */
float prelight_stored_white(float peak, int form, float range)
{
    if (form == 1) {
        return range * clamp(ceil(255.0 * peak / range), 1.0, 255.0) / 255.0;
    }
    return form == 2 ? 2.0 : 63.75 / max(floor(63.75 / max(peak, 0.25)), 1.0);
}

/* Light after a round trip through four bytes. */
vec3 prelight_stored(vec3 light, int form, float range)
{
    float full = prelight_stored_white(prelight_peak(light), form, range);
    return min(floor(light * (255.0 / full) + 0.5), vec3(255.0)) * (full / 255.0);
}

/* What (cos / 2 + 1 / 2)^2 has over Lambert's max(cos, 0). It is the same on either side of the terminator. */
float prelight_half_lambert_gain(float cosine)
{
    float wrapped = 0.5 - 0.5 * abs(cosine);
    return wrapped * wrapped;
}

/* From the skin to a shell. `height` runs from 0 to 1; the comb bends a strand along the skin, most at its tip. */
vec3 prelight_shell_offset(vec3 normal, vec3 lean, float height)
{
    return height * (normal + height * (lean - normal * dot(lean, normal)));
}

/* Whether a shell cuts a strand. Each unit cube holds one, a cone along the normal, so that fur needs no UVs. */
bool prelight_is_strand(vec3 root, vec3 normal, float height)
{
    uvec3 cell = uvec3(ivec3(floor(root)) + ivec3(1 << 20));
    uint bits = (cell.x * 73856093u) ^ (cell.y * 19349663u) ^ (cell.z * 83492791u);
    bits = (bits ^ (bits >> 15u)) * 2246822519u;
    bits ^= bits >> 13u;
    vec4 chance = vec4((uvec4(bits) >> uvec4(0u, 8u, 16u, 24u)) & uvec4(255u)) / 255.0;
    vec3 off = fract(root) - mix(vec3(0.35), vec3(0.65), chance.xyz);
    return length(off - normal * dot(off, normal)) < 0.7 * (1.0 - height / mix(0.6, 1.1, chance.w));
}

/* The slope of six waves that never line up. The longest is 1 long, and a shorter one is slower, as on deep water. */
vec2 prelight_ripple_slope(vec2 place, float time)
{
    vec2 slope = vec2(0.0);
    for (int k = 0; k < 6; k++) {
        vec2 heading = vec2(cos(2.4 * float(k)), sin(2.4 * float(k)));
        float number = 6.2831853 * pow(1.31, float(k));
        slope += heading * cos(number * dot(heading, place + 0.08 * slope) - sqrt(number) * time);
    }
    return slope / 6.0;
}

/* Schlick's term for an index of 1.33. */
float prelight_water_fresnel(float cosine)
{
    return 0.02 + 0.98 * pow(clamp(1.0 - cosine, 1e-6, 1.0), 5.0);
}
