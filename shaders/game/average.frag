/* The mean of 8 x 8 texels. */

uniform sampler2D levels;

vec4 game_pass(vec2 uv)
{
    float sum = 0.0;
    for (int k = 0; k < 64; k++) {
        sum += texelFetch(levels, 8 * ivec2(gl_FragCoord.xy) + ivec2(k & 7, k >> 3), 0).r;
    }
    return vec4(sum / 64.0);
}
