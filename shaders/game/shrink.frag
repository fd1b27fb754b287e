/* Halves the size. The four look-ups make the kernel 1, 3, 3, 1 along each axis. */

uniform sampler2D finer;

vec4 game_pass(vec2 uv)
{
    return vec4(prelight_four_taps(finer, uv, 0.75), 1.0);
}
