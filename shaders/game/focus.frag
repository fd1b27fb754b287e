/* Depth of field. Each pixel gathers the neighbours whose circles of confusion reach it. What lies behind a
 * pixel spreads no wider than that pixel does, so a hair in focus stays sharp before a blurred wall. */

uniform sampler2D frame;
uniform float blur;
uniform float focus_distance;
uniform float focus_range;

const int FOCUS_TAPS = 64;

/* A thin lens's circle, as a share of the one at infinity, measured from the near or far end of the sharp zone. */
float confusion(float ahead)
{
    float sharp = clamp(ahead, focus_distance - 0.5 * focus_range, focus_distance + 0.5 * focus_range);
    return min(abs(ahead - sharp) / max(ahead, 1e-4), 1.0);
}

vec4 game_pass(vec2 uv)
{
    ivec2 size = textureSize(frame, 0);
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 here = texelFetch(frame, pixel, 0);
    float widest = 0.01 * blur * float(size.y);
    float own = confusion(here.a);
    /* Light is spread over its circle, which is never less than the area that one tap stands for. */
    float least = 1.0 / float(FOCUS_TAPS);
    vec4 sum = vec4(here.rgb, 1.0) / max(own * own, least);
    for (int k = 0; k < FOCUS_TAPS; k++) {
        float angle = 2.3999632 * float(k);
        vec2 off = floor(widest * sqrt((float(k) + 0.5) * least) * vec2(cos(angle), sin(angle)) + 0.5);
        vec4 there = texelFetch(frame, clamp(pixel + ivec2(off), ivec2(0), size - 1), 0);
        float circle = there.a > here.a ? min(confusion(there.a), own) : confusion(there.a);
        float cover = clamp(circle * widest - length(off) + 1.0, 0.0, 1.0);
        sum += vec4(there.rgb, 1.0) * (cover / max(circle * circle, least));
    }
    return vec4(sum.rgb / sum.a, here.a);
}
