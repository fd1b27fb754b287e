/* Exposure, glare and the tone curve, and stripes where an 8-bit form loses light. The result is linear. */

uniform sampler2D frame;
uniform sampler2D unstored;
uniform sampler2D gain;
uniform sampler2D halo;
uniform sampler2D streaks;
uniform float bloom;
uniform float star;
uniform float tone_curve;
uniform float white;
uniform float storage;
uniform float rgbm_range;
uniform float marks_loss;

/* A step shows as a band if it is over a twentieth of the light, unless that is too dark for a screen. */
vec3 marked(vec3 shown, float peak)
{
    float top = prelight_stored_white(peak, int(storage), rgbm_range);
    bool clips = peak > 1.002 * top;
    bool bands = peak > 0.002 && top / 255.0 > 0.05 * peak;
    bool is_on_stripe = (int(gl_FragCoord.x + gl_FragCoord.y) & 7) < 3;
    return is_on_stripe && (clips || bands) ? (clips ? vec3(1.0, 0.0, 0.0) : vec3(0.0, 0.2, 1.0)) : shown;
}

vec4 game_pass(vec2 uv)
{
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float factor = texelFetch(gain, ivec2(0), 0).r;
    vec4 glow = textureLod(halo, uv, 0.0);
    vec3 light = factor * texelFetch(frame, pixel, 0).rgb;
    light += bloom * glow.rgb / max(glow.a, 1.0) + star * textureLod(streaks, uv, 0.0).rgb;
    light = min(light, vec3(6e4));
    if (tone_curve > 0.0) {
        light = tone_curve == 1.0 ? prelight_reinhard(light, white) : prelight_filmic(light);
    }
    if (storage * marks_loss > 0.0) {
        light = marked(light, factor * prelight_peak(texelFetch(unstored, pixel, 0).rgb));
    }
    return vec4(light, 1.0);
}
