/* Blurs the halo up to the next size, and adds that size's own. Alpha sums their weights. */

uniform sampler2D halo;
uniform sampler2D finer;
uniform float bloom_spread;

vec4 game_pass(vec2 uv)
{
    vec4 coarser = vec4(prelight_four_taps(halo, uv, 0.5), texelFetch(halo, ivec2(0), 0).a);
    return bloom_spread * coarser + texelFetch(finer, ivec2(gl_FragCoord.xy), 0);
}
