/* The frame as it comes back from an 8-bit buffer, which a game fills after exposure. */

uniform sampler2D frame;
uniform sampler2D gain;
uniform float storage;
uniform float rgbm_range;

vec4 game_pass(vec2 uv)
{
    vec4 pixel = texelFetch(frame, ivec2(gl_FragCoord.xy), 0);
    float factor = texelFetch(gain, ivec2(0), 0).r;
    return vec4(min(prelight_stored(pixel.rgb * factor, int(storage), rgbm_range) / factor, vec3(6e4)), pixel.a);
}
