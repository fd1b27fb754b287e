/* At half size, the exposed light above a threshold. */

uniform sampler2D frame;
uniform sampler2D gain;
uniform float threshold;

vec4 game_pass(vec2 uv)
{
    vec3 light = prelight_four_taps(frame, uv, 0.75) * texelFetch(gain, ivec2(0), 0).r;
    return vec4(prelight_excess(light, threshold), 1.0);
}
