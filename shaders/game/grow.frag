/* Blurs the halo up to the next size, and adds that size's own. Alpha counts the sizes in the sum. */

uniform sampler2D halo;
uniform sampler2D finer;

vec4 game_pass(vec2 uv)
{
    vec4 coarser = vec4(prelight_four_taps(halo, uv, 0.5), texelFetch(halo, ivec2(0), 0).a);
    return coarser + texelFetch(finer, ivec2(gl_FragCoord.xy), 0);
}
