/* Finite light, with the distance from the eye in alpha. No later pass meets a NaN. */

uniform sampler2D surfaces;
uniform sampler2D depths;
uniform vec4 depth_terms;

vec4 game_pass(vec2 uv)
{
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float ahead = prelight_eye_distance(texelFetch(depths, pixel, 0).r, depth_terms);
    return vec4(prelight_finite(texelFetch(surfaces, pixel, 0).rgb), clamp(ahead, -6e4, 6e4));
}
