/* Lays the blend buffers over the opaque surfaces: far effects, then near ones, then fog. Each holds
 * premultiplied light, and in alpha how much of the background it hides. */

uniform sampler2D surfaces;
uniform sampler2D depths;
uniform sampler2D full;
uniform sampler2D quarter;
uniform sampler2D sixteenth;
uniform vec4 depth_terms;

float ahead_at(ivec2 pixel)
{
    return prelight_eye_distance(texelFetch(depths, pixel, 0).r, depth_terms);
}

/* Bilinear, but a texel counts less the further its depth is from the pixel's, so that fog stays off an edge. */
vec4 enlarged(sampler2D small_buffer, vec2 uv, float ahead)
{
    ivec2 size = textureSize(small_buffer, 0);
    vec2 at = uv * vec2(size) - 0.5;
    vec4 sum = vec4(0.0);
    float total = 0.0;
    for (int k = 0; k < 4; k++) {
        ivec2 corner = ivec2(k & 1, k >> 1);
        ivec2 texel = clamp(ivec2(floor(at)) + corner, ivec2(0), size - 1);
        vec2 share = 1.0 - abs(fract(at) - vec2(corner));
        float gap = abs(ahead_at((2 * texel + 1) * textureSize(depths, 0) / (2 * size)) - ahead);
        float unlike = 0.02 + min(gap / max(abs(ahead), 1e-4), 100.0);
        float weight = share.x * share.y / (unlike * unlike);
        sum += weight * texelFetch(small_buffer, texel, 0);
        total += weight;
    }
    return sum / total;
}

vec3 over(vec4 layer, vec3 behind)
{
    return layer.rgb + behind * (1.0 - layer.a);
}

vec4 game_pass(vec2 uv)
{
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float ahead = ahead_at(pixel);
    vec3 light = texelFetch(surfaces, pixel, 0).rgb;
    light = over(texelFetch(full, min(pixel, textureSize(full, 0) - 1), 0), light);
    light = over(enlarged(quarter, uv, ahead), light);
    return vec4(over(enlarged(sixteenth, uv, ahead), light), 1.0);
}
